"""`report.html`, and its pictures."""

from myofield.write.page.report import write_page

__all__ = ["write_page"]
