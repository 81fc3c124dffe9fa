from journals.models import grant, link, operation, policy  # noqa: F401
from journals.models.change import Change
from journals.models.journal import Journal, Label, State
from journals.models.region import DEFAULT_REGION, Region
from journals.models.selector import Selector

__all__ = ["DEFAULT_REGION", "Change", "Journal", "Label", "Region", "Selector", "State"]
