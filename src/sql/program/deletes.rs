//! Notes when a program's deletes run, and which triggers keep a row that was to be deleted.

use super::Op;
use super::run::{Frame, ProgramRun};
use crate::catalog::Fact;

impl ProgramRun {
    pub(super) fn describe_deletes(&self, facts: &mut Vec<Fact>) {
        let trigger = self.routine.as_ref().and_then(|(known, _)| known.routine.trigger());
        let on_delete = trigger.is_some_and(|own| own.fires_on_delete());
        let Some(frame) = self.frames.iter().rfind(|frame| !frame.is_dynamic) else { return };
        let mut removes = false;
        for fact in facts.iter_mut() {
            if let Fact::Removes(_, removal) = fact {
                removes = true;
                removal.branches.splice(..0, branches(frame));
                removal.routine_line = frame.routine_line;
                removal.on_delete =
                    on_delete && removal.branches.is_empty() && !self.frame().may_not_run();
            }
        }
        // A trigger that updates its own table before a delete marks the row, and cancels the delete.
        if let (Some(rows), Some(by)) = (&frame.control_flow.variables.trigger, &frame.routine_name)
            && trigger.is_some_and(|own| own.is_before && own.events == ["DELETE"])
            && !removes
            && facts
                .iter()
                .any(|fact| matches!(fact, Fact::Write(table, _) if *table == rows.table))
        {
            facts.push(Fact::InsteadOfDelete(rows.table.clone(), by.clone()));
        }
    }
}

/// The operations that open the arms around the current one, and those before it that may jump past it.
fn branches(frame: &Frame) -> Vec<u32> {
    let (mut open, mut exits) = (Vec::new(), Vec::new());
    for (index, op) in (0..).zip(frame.program.ops.iter().take(frame.next)) {
        match op {
            Op::Block => open.push(None),
            Op::Loop | Op::If(_) => open.push(Some(index)),
            Op::Else | Op::Handler => {
                open.pop();
                open.push(Some(index));
            }
            Op::End => _ = open.pop(),
            Op::Return | Op::Leave { .. } => exits.push(index),
            _ => {}
        }
    }
    open.into_iter().flatten().chain(exits).collect()
}
