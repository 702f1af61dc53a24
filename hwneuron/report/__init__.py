"""Summaries and plots, made from plain results."""

from hwneuron.report.summary import describe_error, describe_format, header_lines, summary_text, synthesis_text, verdict

__all__ = ["describe_error", "describe_format", "header_lines", "summary_text", "synthesis_text", "verdict"]
