"""The revisions of the open result's verdict, the latest first, and the lab's own number."""

from PyQt5.QtWidgets import QLineEdit

from focusrange.gui.explore.editing.workbench import Workbench
from focusrange.gui.widgets.parts import FormSection, label, say
from focusrange.io.reports.record_blocks import history_warnings, time_text
from focusrange.io.results.provenance import provenance
from focusrange.io.verdicts.history import checked_number
from focusrange.io.verdicts.revision import VerdictRecord, verdict_of

MOST_SHOWN = 4


class RecordPanel(FormSection):
    def __init__(self, bench: Workbench) -> None:
        super().__init__("Record")
        self._bench, self._draft = bench, bench.draft
        self.warnings, self.revisions = label(role="warning", wrap=True), label("", "muted", True)
        self.number = QLineEdit(
            placeholderText="optional", toolTip="Your lab's own, for the report"
        )
        self.number.editingFinished.connect(self._renumber)
        self.add("Report no.", self.number)
        self.add_whole(self.warnings)
        self.add_whole(self.revisions)
        self.hide()
        bench.changed.connect(self._refresh)
        bench.saver.stored.connect(self._refresh)

    def _refresh(self) -> None:
        result = self._bench.result
        history = provenance(result).history
        lines = [_described(one.record) for one in history.revisions[: -MOST_SHOWN - 1 : -1]]
        if (more := len(history.revisions) - MOST_SHOWN) > 0:
            lines.append(f"The report lists {more} more.")
        self.revisions.setText("\n".join(lines))
        say(self.warnings, "\n".join(history_warnings(history, verdict_of(result.inspection))))
        # A number that is half typed must not go to the next part.
        if not self.number.isModified() or self._draft is not self._bench.draft:
            self._draft = self._bench.draft
            recorded = history.latest.record.report_number if history.latest else ""
            self.number.setText(self._bench.edits.report_number or recorded)
        self.setVisible(bool(history))

    def _renumber(self) -> None:
        """A report keeps its number, so a blank changes nothing."""
        if self.number.isModified():
            self.number.setModified(False)
            if number := checked_number(self.number.text()):
                self._bench.number_report(number)
            self._refresh()


def _described(record: VerdictRecord) -> str:
    facts = record.verdict.upper() or "No verdict", time_text(record.time)[:16], record.author
    return f"{record.revision}. {', '.join(filter(None, facts))}. {record.change}".strip()
