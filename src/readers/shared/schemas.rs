//! The tables that ALTER SCHEMA … RENAME moves, which other scripts must wait for by name.

use super::statement::StatementUnit;
use crate::catalog::{
    Address, Change, Claim, ClaimKind, Fact, Lookup, Name, Origin, ScriptId, Unit,
};
use crate::ledger::Class;
use crate::sql::{Statement, StatementKind};

pub struct MovedTable {
    address: Address,
    schema: Name,
}

impl MovedTable {
    pub fn claims(&self) -> [Claim; 2] {
        let new = self.address.in_schema(&self.schema);
        [
            Claim { address: self.address.clone(), kind: ClaimKind::Alters },
            Claim { address: new, kind: ClaimKind::Defines(Origin::Defined) },
        ]
    }

    /// Moves a table of another script. The statement itself moves those of its own.
    pub fn fact(&self, unit: &StatementUnit, tables: &dyn Lookup) -> Option<Fact> {
        let found = tables.find(&unit.namespace, &self.address.path);
        let table = tables.definition(&found.table).filter(|_| found.class == Class::Verified)?;
        (table.origin == Origin::Defined && table.script != Some(unit.namespace.script)).then(
            || {
                Fact::Change(
                    found.table.clone(),
                    Change::SetSchema(self.schema.clone()),
                    unit.position(),
                )
            },
        )
    }
}

/// The old name and the new.
fn renamed_schema(statement: &Statement) -> Option<(&Name, &Name)> {
    let StatementKind::InSchemas(schemas, changes) = &statement.kind else { return None };
    if let ([old], [Change::SetSchema(new)]) = (&schemas[..], &changes[..]) {
        Some((old, new))
    } else {
        None
    }
}

/// `units` is in the order of their scripts.
pub fn list_moved_tables(units: &mut [&mut StatementUnit]) {
    let renames = |unit: &StatementUnit| {
        unit.statements().into_iter().any(|one| renamed_schema(one).is_some())
    };
    if !units.iter().any(|unit| renames(unit)) {
        return;
    }
    let mut defined: Vec<(usize, ScriptId, Address)> = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        let claims = unit
            .claims()
            .into_iter()
            .filter(|claim| claim.kind == ClaimKind::Defines(Origin::Defined));
        defined.extend(claims.map(|claim| (index, unit.namespace.script, claim.address)));
    }
    for (index, unit) in units.iter_mut().enumerate() {
        let mut moved = Vec::new();
        for (old, new) in unit.statements().into_iter().filter_map(renamed_schema) {
            let is_there = |(at, script, address): &(usize, ScriptId, Address)| {
                (*at <= index || *script != unit.namespace.script)
                    && address.system == unit.namespace.system
                    && address.path.qualifiers().last() == Some(old)
            };
            for (.., address) in defined.extract_if(.., |one| is_there(one)).collect::<Vec<_>>() {
                defined.push((index, unit.namespace.script, address.in_schema(new)));
                moved.push(MovedTable { address, schema: new.clone() });
            }
        }
        unit.moved = moved;
    }
}
