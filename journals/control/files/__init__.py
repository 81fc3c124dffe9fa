"""Journals kept in files: one plan for many files, shared fields, and pruning what they no longer have."""

from journals.control.files.applying import PlanChanged, apply_files, plan_files, read_files
from journals.control.files.options import Options
from journals.control.files.reports import Report

__all__ = ["Options", "PlanChanged", "Report", "apply_files", "plan_files", "read_files"]
