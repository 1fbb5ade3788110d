//! Removes the statements of procedural code that a ROLLBACK is sure to undo.

use super::{DynamicSql, Op, Program};
use crate::sql::{Code, StatementKind, Transaction, TransactionStep};

/// A rollback reaches back only within its own branch, since other paths may avoid it.
pub fn remove_undone(ops: &mut [Op], code: &Code) {
    let step = |op: &Op| match op {
        Op::Statement(statement) => TransactionStep::of(code, statement),
        Op::Call(_) | Op::Execute(_) | Op::Return | Op::Leave { .. } => {
            Some(TransactionStep::MayCommit)
        }
        _ => None,
    };
    let ends_transaction = |op: &Op| matches!(op, Op::Statement(own) if matches!(own.kind, StatementKind::Use(_) | StatementKind::NoOp));
    if ops.len() < 2 || !ops.iter().any(ends_transaction) {
        return;
    }
    let fresh = |here| Transaction::new(code.dialect, here);
    // One for each open branch.
    let mut open = vec![fresh(0)];
    let mut undone = Vec::new();
    for (index, op) in ops.iter().enumerate() {
        match op {
            Op::Block | Op::If(_) | Op::Loop => open.push(fresh(index)),
            Op::End if open.len() > 1 => drop(open.pop()),
            Op::Else | Op::Handler => {
                open.pop();
                open.push(fresh(index));
            }
            _ => {}
        }
        let (Some(step), Some((own, outer))) = (step(op), open.split_last_mut()) else { continue };
        if !matches!(step, TransactionStep::Savepoint(_) | TransactionStep::Rollback(_)) {
            for transaction in outer {
                transaction.apply(TransactionStep::MayCommit, index);
            }
        }
        if let Some(start) = own.apply(step, index) {
            while undone.pop_if(|inner: &mut std::ops::Range<usize>| inner.start >= start).is_some()
            {
            }
            undone.push(start..index);
        }
    }
    for index in undone.into_iter().flatten() {
        if let Op::Statement(statement) = &mut ops[index]
            && statement.is_undone_by_rollback(code)
        {
            statement.kind = StatementKind::NoOp;
        }
    }
}

impl Program {
    /// Whether it may commit, or jump past a rollback that follows it.
    pub fn may_commit(&self) -> bool {
        let code = self.source.code();
        self.has_goto
            || self.ops.iter().any(|op| match op {
                Op::Statement(statement) => matches!(
                    TransactionStep::of(&code, statement),
                    Some(
                        TransactionStep::Commit
                            | TransactionStep::Chain(_)
                            | TransactionStep::AutoCommit(_)
                    )
                ),
                Op::Execute(DynamicSql { program: Some(inner), .. }) => inner.may_commit(),
                Op::Execute(_) | Op::Call(_) => code.dialect.session.ddl_commits,
                Op::Return => code.dialect.scripting.bare_statements,
                _ => false,
            })
    }

    pub fn changes_data(&self) -> bool {
        let code = self.source.code();
        self.ops.iter().any(|op| match op {
            Op::Statement(statement) => {
                !matches!(statement.kind, StatementKind::NoOp)
                    && statement.is_undone_by_rollback(&code)
            }
            Op::Call(_) | Op::Execute(_) => true,
            _ => false,
        })
    }
}
