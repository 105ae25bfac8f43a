"""Tables, figures and the HTML page of a study."""

from inpaint_core.report.files import write_report, write_summary

__all__ = ["write_report", "write_summary"]
