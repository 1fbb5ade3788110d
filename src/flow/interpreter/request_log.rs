//! Logs what is found out about the fields of the current request, so that a remembered call can say the same of the
//! next request. Whatever else involves a request must be marked as not cacheable.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Interpreter;
use super::copier::Copier;
use super::leaves::{Leaf, UseKind};
use super::tracked::{AccessPathId, TrackedValue};
use crate::flow::findings::{Source, digest};
use crate::flow::ir::Span;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, Kind};

#[derive(Clone)]
pub enum RequestFinding {
    Mention(AccessPathId, Span),
    Validation(AccessPathId, Sym),
    /// The gap with this index leaves the request in doubt.
    Gap(usize),
    Write(Rc<LoggedWrite>),
    /// The method is read. True if the handler tests it, and so may serve the methods that are optional.
    Method(bool),
    /// A use that cannot be repeated for another request, such as one in SQL.
    OtherUse,
}

pub struct LoggedWrite {
    target: Rc<TrackedValue>,
    leaves: Vec<Leaf>,
    use_kind: UseKind,
    max_class: Class,
    at: Span,
    function: usize,
}

/// Without the findings that are there twice.
pub fn distinct(findings: &[RequestFinding]) -> Vec<RequestFinding> {
    let mut seen = FxHashSet::default();
    let is_new = |finding: &&RequestFinding| match **finding {
        RequestFinding::Mention(path, at) => seen.insert(digest((0, path, at))),
        RequestFinding::Validation(path, check) => seen.insert(digest((1, path, check.text()))),
        RequestFinding::Gap(gap) => seen.insert(digest((2, gap))),
        RequestFinding::Method(is_asked) => seen.insert(digest((3, is_asked))),
        RequestFinding::Write(_) => true,
        RequestFinding::OtherUse => false,
    };
    findings.iter().filter(is_new).cloned().collect()
}

impl RequestFinding {
    /// The fields that a copier must be able to move.
    pub fn written_paths(&self) -> impl Iterator<Item = AccessPathId> {
        let leaves = if let Self::Write(write) = self { &write.leaves[..] } else { &[] };
        leaves.iter().map(|(_, tracked)| tracked.access_path)
    }
}

impl Interpreter {
    /// The endpoint that is being served. A summary serves none.
    pub fn request_source(&self) -> Option<Source> {
        let request = self.entry_points.request.as_ref().filter(|own| own.method.is_some())?;
        Some(self.access_paths.source(request.endpoint.access_path))
    }

    pub fn is_of_request(&self, path: AccessPathId) -> bool {
        self.request_source() == Some(self.access_paths.source(path))
    }

    pub fn read_method(&mut self, is_asked: bool) -> Option<Sym> {
        self.request_log.push(RequestFinding::Method(is_asked));
        let request = self.entry_points.request.as_mut()?;
        request.was_method_read |= is_asked;
        request.method
    }

    /// For a finding that cannot be logged.
    pub fn note_unlogged_use(&mut self, path: AccessPathId) {
        if self.is_of_request(path) {
            self.request_log.push(RequestFinding::OtherUse);
            self.memo.mark_uncacheable();
        }
    }

    /// Whether fields of the request's body are read, and none is stored, sent on or named by a gap.
    pub fn is_body_unused(&self) -> bool {
        let is_in_body =
            |path| self.access_paths.field_ref(path).path.first() == Some(&sym!("body"));
        let is_read = |finding: &RequestFinding| matches!(*finding, RequestFinding::Mention(path, _) if is_in_body(path));
        let is_used = |finding: &RequestFinding| match finding {
            RequestFinding::Write(write) => {
                self.place_kind(write.target.access_path) != Some(Kind::Log)
                    && finding.written_paths().any(is_in_body)
            }
            other => matches!(other, RequestFinding::Gap(_) | RequestFinding::OtherUse),
        };
        self.request_log.iter().any(is_read) && !self.request_log.iter().any(is_used)
    }

    pub fn log_finding(&mut self, path: AccessPathId, finding: RequestFinding) {
        if self.is_of_request(path) {
            self.request_log.push(finding);
        }
    }

    pub fn log_write(&mut self, target: &Rc<TrackedValue>, leaves: &[Leaf], use_kind: UseKind) {
        if self.is_of_request(target.access_path) {
            return self.memo.mark_uncacheable();
        }
        let own = leaves.iter().filter(|(_, tracked)| self.is_of_request(tracked.access_path));
        let leaves: Vec<_> = own.cloned().collect();
        if !leaves.is_empty() {
            let (max_class, at, function) = (self.max_class, self.at, self.function);
            let write =
                LoggedWrite { target: target.clone(), leaves, use_kind, max_class, at, function };
            self.request_log.push(RequestFinding::Write(write.into()));
        }
    }

    /// Records for this request what was found of an earlier one.
    pub fn repeat_findings(&mut self, findings: &[RequestFinding], copier: &mut Copier) {
        let Some(source) = self.request_source() else { return };
        let outer = (self.max_class, self.at, self.function);
        for finding in findings {
            match *finding {
                RequestFinding::Mention(path, at) => {
                    self.at = at;
                    let path = self.access_paths.moved_to(path, source);
                    self.record_mention(path);
                }
                RequestFinding::Validation(path, check) => {
                    let path = self.access_paths.moved_to(path, source);
                    self.record_validation(path, check);
                }
                RequestFinding::Method(is_asked) => _ = self.read_method(is_asked),
                RequestFinding::OtherUse => {}
                RequestFinding::Gap(gap) => self.add_gap_read(gap, source),
                RequestFinding::Write(ref write) => {
                    let copy =
                        |(path, tracked): &Leaf| (path.clone(), copier.copy_tracked(tracked));
                    let leaves: Vec<_> = write.leaves.iter().map(copy).collect();
                    (self.max_class, self.at, self.function) =
                        (write.max_class, write.at, write.function);
                    self.record_leaves(&write.target, &leaves, write.use_kind);
                }
            }
        }
        (self.max_class, self.at, self.function) = outer;
        self.spend_fuel(findings.len());
    }
}
