"""What a summary says about the devices that a design fits."""

from hwneuron.report.summary import Summary


def fit_text(summary: Summary) -> str:
    if summary["device"] in summary["fits"]:
        return f"it should fit the {summary['device']}"
    if summary["target"] == "xilinx":
        return "choose a part to suit"
    if summary["fits"]:
        return f"too large for the {summary['device']}, but it should fit the {', '.join(summary['fits'])}"
    if summary["shared"]:
        return "it fits no device that hwneuron knows"
    return "fully parallel, it fits no device that hwneuron knows: share its multipliers with --interval"
