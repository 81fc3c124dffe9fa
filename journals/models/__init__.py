from journals.models.change import Change
from journals.models.journal import Journal, Label, State
from journals.models.region import DEFAULT_REGION, Region
from journals.models.selector import Selector

__all__ = ["DEFAULT_REGION", "Change", "Journal", "Label", "Region", "Selector", "State"]
