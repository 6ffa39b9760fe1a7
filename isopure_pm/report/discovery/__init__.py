"""The report of a biomarker discovery."""

from isopure_pm.report.discovery.page import discovery_page

__all__ = ["discovery_page"]
