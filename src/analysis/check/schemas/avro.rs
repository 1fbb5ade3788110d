//! Avro's rules of schema resolution.

use rustc_hash::FxHashMap;

use super::{Incompatibility, field_path};
use crate::ledger::Text;
use crate::ledger::schema::AvroType;

/// The types that each writer type can be promoted to.
const PROMOTIONS: [(&str, &[&str]); 5] = [
    ("int", &["long", "float", "double"]),
    ("long", &["float", "double"]),
    ("float", &["double"]),
    ("string", &["bytes"]),
    ("bytes", &["string"]),
];

pub fn incompatibilities(reader: &[AvroType], writer: &[AvroType]) -> Vec<Incompatibility> {
    Resolution { reader, writer, memo: FxHashMap::default() }.resolve(0, 0, "")
}

struct Resolution<'s> {
    reader: &'s [AvroType],
    writer: &'s [AvroType],
    /// Whether each (reader, writer) pair resolves. A pair in progress is assumed to, which ends recursion.
    memo: FxHashMap<(usize, usize), bool>,
}

fn type_name(one: &AvroType) -> &str {
    match one {
        AvroType::Plain(name) | AvroType::Unknown(name) => name,
        AvroType::Array(_) => "array",
        AvroType::Map(_) => "map",
        AvroType::Union(_) => "the union",
        AvroType::Fixed { names, .. }
        | AvroType::Enum { names, .. }
        | AvroType::Record { names, .. } => names.first().map_or("", |name| name),
    }
}

/// Whether the reader's name or one of its aliases is the writer's name, ignoring namespaces.
fn names_match(reader: &[Text], writer: &[Text]) -> bool {
    let last = |name: &Text| name.rsplit('.').next().map(String::from);
    reader.iter().any(|own| writer.first().is_some_and(|name| last(name) == last(own)))
}

impl Resolution<'_> {
    fn resolve(&mut self, reader: usize, writer: usize, at: &str) -> Vec<Incompatibility> {
        let Some((read, written)) = self.reader.get(reader).zip(self.writer.get(writer)) else {
            return Vec::new();
        };
        if let Some(&resolves) = self.memo.get(&(reader, writer)) {
            return if resolves { Vec::new() } else { vec![mismatch(read, written, at)] };
        }
        self.memo.insert((reader, writer), true);
        let faults = self.compare(reader, (read, written), writer, at);
        self.memo.insert((reader, writer), faults.is_empty());
        faults
    }

    fn compare(
        &mut self,
        reader: usize,
        (read, written): (&AvroType, &AvroType),
        writer: usize,
        at: &str,
    ) -> Vec<Incompatibility> {
        match (read, written) {
            (_, AvroType::Union(branches)) => {
                branches.iter().flat_map(|&branch| self.resolve(reader, branch, at)).collect()
            }
            (AvroType::Union(branches), _) => {
                let mut tried: Vec<_> = branches
                    .iter()
                    .map(|&branch| (branch, self.resolve(branch, writer, at)))
                    .collect();
                // If no branch resolves, the one with the writer's type name gives the best message.
                let best = tried.iter().position(|(_, faults)| faults.is_empty()).or_else(|| {
                    tried.iter().position(|(branch, _)| {
                        self.reader.get(*branch).map(type_name) == Some(type_name(written))
                    })
                });
                best.map_or_else(
                    || vec![mismatch(read, written, at)],
                    |best| tried.swap_remove(best).1,
                )
            }
            (AvroType::Unknown(_), _) | (_, AvroType::Unknown(_)) => Vec::new(),
            (AvroType::Plain(new), AvroType::Plain(old))
                if new == old
                    || PROMOTIONS
                        .iter()
                        .any(|(from, to)| *from == &**old && to.contains(&&**new)) =>
            {
                Vec::new()
            }
            (AvroType::Array(read), AvroType::Array(written))
            | (AvroType::Map(read), AvroType::Map(written)) => self.resolve(*read, *written, at),
            (AvroType::Fixed { names, size }, AvroType::Fixed { names: old, size: was })
                if names_match(names, old) =>
            {
                if size == was {
                    return Vec::new();
                }
                vec![Incompatibility::new(
                    at,
                    format!("the size of `{at}` differs"),
                    "add a field of the new size",
                )]
            }
            (
                AvroType::Enum { names, symbols, has_default },
                AvroType::Enum { names: old, symbols: written, .. },
            ) if names_match(names, old) => {
                let lost = written.iter().find(|symbol| !symbols.contains(symbol) && !has_default);
                Vec::from_iter(lost.map(|symbol| {
                    Incompatibility::new(
                        at,
                        format!("the reader's `{at}` lacks the symbol {symbol}"),
                        "keep the symbol, or first give the enum a default",
                    )
                }))
            }
            (
                AvroType::Record { names, fields },
                AvroType::Record { names: old, fields: written },
            ) if names_match(names, old) => {
                let mut faults = Vec::new();
                for field in fields {
                    let own = field_path(at, field.names.first().map_or("", |name| name));
                    match field.names.iter().find_map(|name| {
                        written.iter().find(|other| other.names.first() == Some(name))
                    }) {
                        Some(other) => faults.extend(self.resolve(field.holds, other.holds, &own)),
                        None if field.has_default => {}
                        None => faults.push(Incompatibility::new(
                            &own,
                            format!("only the reader has `{own}`, and with no default"),
                            "give the field a default, or if it is renamed, an alias",
                        )),
                    }
                }
                faults
            }
            _ => vec![mismatch(read, written, at)],
        }
    }
}

fn mismatch(read: &AvroType, written: &AvroType, at: &str) -> Incompatibility {
    let what = if at.is_empty() { "the record".into() } else { format!("`{at}`") };
    let is_named =
        matches!(read, AvroType::Record { .. } | AvroType::Enum { .. } | AvroType::Fixed { .. });
    let fix = if is_named {
        "keep the type's name, or give it an alias"
    } else {
        "keep the type, and add a new field for the new one"
    };
    Incompatibility::new(
        at,
        format!(
            "{what} is written as {}, which {} does not take",
            type_name(written),
            type_name(read)
        ),
        fix,
    )
}
