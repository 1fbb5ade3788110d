//! Avro's rules of schema resolution.

use rustc_hash::FxHashMap;

use super::{Fault, path};
use crate::ledger::Text;
use crate::ledger::schema::Avro;

/// The types that each writer type can be promoted to.
const PROMOTIONS: [(&str, &[&str]); 5] = [
    ("int", &["long", "float", "double"]),
    ("long", &["float", "double"]),
    ("float", &["double"]),
    ("string", &["bytes"]),
    ("bytes", &["string"]),
];

pub fn faults(reader: &[Avro], writer: &[Avro]) -> Vec<Fault> {
    Resolution { reader, writer, known: FxHashMap::default() }.of(0, 0, "")
}

struct Resolution<'s> {
    reader: &'s [Avro],
    writer: &'s [Avro],
    /// Whether each (reader, writer) pair resolves. A pair in progress is assumed to, which ends recursion.
    known: FxHashMap<(usize, usize), bool>,
}

fn spelled(one: &Avro) -> &str {
    match one {
        Avro::Plain(name) | Avro::Unknown(name) => name,
        Avro::Array(_) => "array",
        Avro::Map(_) => "map",
        Avro::Union(_) => "the union",
        Avro::Fixed { names, .. } | Avro::Enum { names, .. } | Avro::Record { names, .. } => {
            names.first().map_or("", |name| name)
        }
    }
}

/// Whether the reader's name or one of its aliases is the writer's name, ignoring namespaces.
fn is_called(reader: &[Text], writer: &[Text]) -> bool {
    let last = |name: &Text| name.rsplit('.').next().map(String::from);
    reader.iter().any(|own| writer.first().is_some_and(|name| last(name) == last(own)))
}

impl Resolution<'_> {
    fn of(&mut self, reader: usize, writer: usize, at: &str) -> Vec<Fault> {
        let Some((read, written)) = self.reader.get(reader).zip(self.writer.get(writer)) else {
            return Vec::new();
        };
        if let Some(&resolves) = self.known.get(&(reader, writer)) {
            return if resolves { Vec::new() } else { vec![mismatch(read, written, at)] };
        }
        self.known.insert((reader, writer), true);
        let faults = self.compare(reader, (read, written), writer, at);
        self.known.insert((reader, writer), faults.is_empty());
        faults
    }

    fn compare(
        &mut self,
        reader: usize,
        (read, written): (&Avro, &Avro),
        writer: usize,
        at: &str,
    ) -> Vec<Fault> {
        match (read, written) {
            (_, Avro::Union(branches)) => {
                branches.iter().flat_map(|&branch| self.of(reader, branch, at)).collect()
            }
            (Avro::Union(branches), _) => {
                let mut tried: Vec<_> =
                    branches.iter().map(|&branch| (branch, self.of(branch, writer, at))).collect();
                // If no branch resolves, the one with the writer's type name gives the best message.
                let best = tried.iter().position(|(_, faults)| faults.is_empty()).or_else(|| {
                    tried.iter().position(|(branch, _)| {
                        self.reader.get(*branch).map(spelled) == Some(spelled(written))
                    })
                });
                best.map_or_else(
                    || vec![mismatch(read, written, at)],
                    |best| tried.swap_remove(best).1,
                )
            }
            (Avro::Unknown(_), _) | (_, Avro::Unknown(_)) => Vec::new(),
            (Avro::Plain(new), Avro::Plain(old))
                if new == old
                    || PROMOTIONS
                        .iter()
                        .any(|(from, to)| *from == &**old && to.contains(&&**new)) =>
            {
                Vec::new()
            }
            (Avro::Array(read), Avro::Array(written)) | (Avro::Map(read), Avro::Map(written)) => {
                self.of(*read, *written, at)
            }
            (Avro::Fixed { names, size }, Avro::Fixed { names: old, size: was })
                if is_called(names, old) =>
            {
                if size == was {
                    return Vec::new();
                }
                vec![Fault::new(
                    at,
                    format!("the size of `{at}` differs"),
                    "add a field of the new size",
                )]
            }
            (
                Avro::Enum { names, symbols, has_default },
                Avro::Enum { names: old, symbols: written, .. },
            ) if is_called(names, old) => {
                let lost = written.iter().find(|symbol| !symbols.contains(symbol) && !has_default);
                Vec::from_iter(lost.map(|symbol| {
                    Fault::new(
                        at,
                        format!("the reader's `{at}` lacks the symbol {symbol}"),
                        "keep the symbol, or first give the enum a default",
                    )
                }))
            }
            (Avro::Record { names, fields }, Avro::Record { names: old, fields: written })
                if is_called(names, old) =>
            {
                let mut faults = Vec::new();
                for field in fields {
                    let own = path(at, field.names.first().map_or("", |name| name));
                    match field.names.iter().find_map(|name| {
                        written.iter().find(|other| other.names.first() == Some(name))
                    }) {
                        Some(other) => faults.extend(self.of(field.holds, other.holds, &own)),
                        None if field.has_default => {}
                        None => faults.push(Fault::new(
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

fn mismatch(read: &Avro, written: &Avro, at: &str) -> Fault {
    let what = if at.is_empty() { "the record".into() } else { format!("`{at}`") };
    let is_named = matches!(read, Avro::Record { .. } | Avro::Enum { .. } | Avro::Fixed { .. });
    let fix = if is_named {
        "keep the type's name, or give it an alias"
    } else {
        "keep the type, and add a new field for the new one"
    };
    Fault::new(
        at,
        format!("{what} is written as {}, which {} does not take", spelled(written), spelled(read)),
        fix,
    )
}
