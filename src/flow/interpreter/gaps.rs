//! Records gaps, each with the datasets that it leaves in doubt.

use super::Interpreter;
use super::request_log::RequestFinding;
use crate::flow::findings::{CodeGap, Source};
use crate::ledger::GapCode;

impl Interpreter {
    /// Records a gap here, which also leaves the response to the current request in doubt.
    pub fn record_gap(
        &mut self,
        code: GapCode,
        message: String,
        cause: String,
        next: &str,
        reads: Vec<Source>,
    ) {
        if let Some(gap) = self.add_gap(code, message, cause, next, reads)
            && !self.heap.is_global
        {
            self.entry_points.gaps.insert(gap);
        }
    }

    /// Records that values from `reads` go somewhere that is not seen. No response depends on it.
    pub fn record_escape_gap(
        &mut self,
        code: GapCode,
        message: String,
        cause: String,
        next: &str,
        reads: Vec<Source>,
    ) {
        if let Some(gap) = self.add_gap(code, message, cause, next, reads) {
            self.findings.gaps[gap].needs_reads = true;
        }
    }

    fn add_gap(
        &mut self,
        code: GapCode,
        message: String,
        cause: String,
        next: &str,
        reads: Vec<Source>,
    ) -> Option<usize> {
        let at = Some(self.at).filter(|at| at.is_in_source())?;
        let all = &mut self.findings.gaps;
        let index = *self.recorded.gaps.entry((at, message.clone())).or_insert_with(|| {
            all.push(CodeGap::new(code, at, message, cause, next));
            all.len() - 1
        });
        for source in reads {
            self.add_gap_read(index, source);
        }
        Some(index)
    }

    pub fn add_gap_read(&mut self, gap: usize, source: Source) {
        self.summaries.note_consumed(source);
        if self.request_source() == Some(source) {
            self.request_log.push(RequestFinding::Gap(gap));
        }
        if self.recorded.gap_reads.insert((gap, source)) {
            self.findings.gaps[gap].reads.push(source);
        }
    }

    /// The tables and queries that the running entry point has read so far.
    pub fn sources_in_hand(&self) -> Vec<Source> {
        let rows =
            self.entry_points.row_dependencies.keys().map(|&path| self.access_paths.source(path));
        let mut all = self.entry_points.tables.clone();
        all.extend(rows);
        all.into_iter().collect()
    }

    pub fn record_limit_gap(&mut self, message: &str) {
        self.record_cut_off(message, "check this code by hand");
    }

    /// For a limit on steps, which a large application has less of.
    pub fn record_budget_gap(&mut self, message: &str) {
        match self.budget.is_reduced() {
            true => self.record_cut_off(message, "scan with --thorough"),
            false => self.record_limit_gap(message),
        }
    }

    fn record_cut_off(&mut self, message: &str, next: &str) {
        let mut reads = self.sources_in_hand();
        let request = self.entry_points.request.as_ref();
        reads.extend(request.map(|request| self.access_paths.source(request.endpoint.access_path)));
        self.record_gap(GapCode::Limit, message.into(), message.into(), next, reads);
    }

    pub fn report_if_out_of_fuel(&mut self) {
        if self.fuel == 0 {
            self.record_budget_gap("following the code from here takes too many steps");
        }
    }
}
