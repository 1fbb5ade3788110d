//! Protobuf's compatibility rules. Fields are matched by number, so a rename is safe on the wire.

use rustc_hash::FxHashSet;

use super::{Certainty, Incompatibility, field_path};
use crate::ledger::Contract;
use crate::ledger::schema::{Message, MessageField, Schema};

/// Groups of types that share a wire encoding.
const WIRE_COMPATIBLE: [&[&str]; 5] = [
    &["int32", "int64", "uint32", "uint64", "bool", "enum"],
    &["sint32", "sint64"],
    &["string", "bytes"],
    &["fixed32", "sfixed32"],
    &["fixed64", "sfixed64"],
];

pub fn missing_message(message: &str) -> Incompatibility {
    Incompatibility::new(
        "",
        format!("the reader lacks the message {message}"),
        "keep the message, and mark it deprecated",
    )
}

pub fn incompatibilities(reader: &[Message], writer: &[Message]) -> Vec<Incompatibility> {
    if reader.first().map(|top| &top.package) != writer.first().map(|top| &top.package) {
        return vec![Incompatibility::new(
            "",
            "their packages differ",
            "keep the package, or use a new subject",
        )];
    }
    let of = |old: &Message| match reader.iter().find(|new| new.name == old.name) {
        Some(new) => compare_fields(new, old),
        None => vec![missing_message(&old.name)],
    };
    writer.iter().flat_map(of).collect()
}

/// Compares the messages that fields hold, where an import now leads to another file. Messages that stay in
/// their file are compared as contracts of their own. Each side comes with all the contracts of its revision.
pub fn incompatible_imports(
    (reader, read): (&[Message], &[Contract]),
    (writer, written): (&[Message], &[Contract]),
) -> Vec<Incompatibility> {
    let mut queue = Vec::new();
    for old in writer {
        queue.extend(reader.iter().find(|new| new.name == old.name).map(|new| (new, old, None)));
    }
    let (mut faults, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((reader, writer, holder)) = queue.pop() {
        for new in &reader.fields {
            let Some(old) = numbered(writer, new.number) else { continue };
            if new.defined_in == old.defined_in {
                continue;
            }
            let Some((now, before)) = held_message(new, read).zip(held_message(old, written))
            else {
                continue;
            };
            if now.name != before.name
                || !seen.insert((&now.name, &new.defined_in, &old.defined_in))
            {
                continue;
            }
            let holder: &MessageField = holder.unwrap_or(new);
            for fault in compare_fields(now, before) {
                let reason = format!("in the message {}, {}", now.name, fault.reason);
                let at = Some(holder.at.clone());
                faults.push(Incompatibility { path: holder.name.to_string(), reason, at, ..fault });
            }
            queue.push((now, before, Some(holder)));
        }
    }
    faults
}

fn held_message<'c>(field: &MessageField, contracts: &'c [Contract]) -> Option<&'c Message> {
    let file = field.defined_in.as_ref()?;
    let name = field.holds.trim_end_matches('>').rsplit(' ').next()?;
    contracts.iter().filter(|contract| contract.at.file == *file).find_map(|contract| {
        let Some(Schema::Protobuf(messages)) = &contract.schema else { return None };
        messages.iter().find(|message| *message.name == *name)
    })
}

/// A registry holds each file as one schema, so a message that goes to another file is removed.
pub fn moved_message(message: &str) -> Incompatibility {
    Incompatibility { certainty: Certainty::RegistryOnly, ..missing_message(message) }
}

fn numbered(message: &Message, number: i32) -> Option<&MessageField> {
    message.fields.iter().find(|field| field.number == number)
}

fn is_number(held: &str) -> bool {
    WIRE_COMPATIBLE.iter().any(|group| group.contains(&held) && !group.contains(&"string"))
        || matches!(held, "float" | "double")
}

fn share_encoding(a: &str, b: &str) -> bool {
    let map = |held| str::strip_prefix(held, "map<")?.strip_suffix('>')?.split_once(", ");
    let is_alike = |a: &str, b: &str| {
        a == b || WIRE_COMPATIBLE.iter().any(|group| group.contains(&a) && group.contains(&b))
    };
    match map(a).zip(map(b)) {
        Some((a, b)) => is_alike(a.0, b.0) && is_alike(a.1, b.1),
        None => is_alike(a, b),
    }
}

/// Whether the writer's oneof is still there, by its name or by any of its members.
fn keeps_oneof(reader: &Message, writer: &Message, member: &MessageField) -> bool {
    let is_member = |field: &&MessageField| field.oneof == member.oneof;
    reader.fields.iter().any(|field| is_member(&field))
        || writer.fields.iter().filter(is_member).any(|old| numbered(reader, old.number).is_some())
}

/// Whether the reader's field shares a oneof with one that the writer may set together with it.
fn is_newly_exclusive(reader: &Message, writer: &Message, new: &MessageField) -> bool {
    let Some(old) = numbered(writer, new.number) else { return false };
    // A member that stayed where it was is not the one to blame.
    if new.oneof.is_none() || new.oneof == old.oneof {
        return false;
    }
    let others =
        reader.fields.iter().filter(|other| other.oneof == new.oneof && other.number != new.number);
    others
        .filter_map(|other| numbered(writer, other.number))
        .any(|other| other.oneof.is_none() || other.oneof != old.oneof)
}

fn compare_fields(reader: &Message, writer: &Message) -> Vec<Incompatibility> {
    let holder = reader.name.split_once('.').map_or("", |(_, nested)| nested);
    let fault = |field: &MessageField, why: String, fix| {
        Incompatibility::new(&field_path(holder, &field.name), why, fix)
    };
    let mut faults = Vec::new();
    for old in writer.fields.iter().filter(|old| numbered(reader, old.number).is_none()) {
        let name = &old.name;
        if old.is_required {
            let why = format!("the reader lacks the required field `{name}`");
            faults.push(fault(old, why, "keep the field"));
        } else if let Some(oneof) = &old.oneof
            && keeps_oneof(reader, writer, old)
        {
            let why = format!("the reader's oneof {oneof} lacks `{name}`");
            faults.push(fault(old, why, "keep the member, and mark it deprecated"));
        }
    }
    for new in &reader.fields {
        let name = &new.name;
        let mut certainty = Certainty::Sure;
        let (why, fix) = match numbered(writer, new.number) {
            None if new.is_required => (
                format!("only the reader has the required field `{name}`"),
                "make the field optional",
            ),
            Some(old) if !share_encoding(&old.holds, &new.holds) => (
                format!(
                    "field {} is written as {}, and read as {}",
                    new.number, old.holds, new.holds
                ),
                "give the new type a new number",
            ),
            Some(old) if old.is_repeated != new.is_repeated && is_number(&new.holds) => (
                format!("only one of them repeats the number `{name}`"),
                "give the new type a new number",
            ),
            Some(_) if is_newly_exclusive(reader, writer, new) => (
                format!("`{name}` has moved into a oneof with other fields"),
                "leave the field where it was",
            ),
            Some(old) if old.is_required != new.is_required => {
                // Schema Registry minds a label only on a number, and a oneof's member has none.
                let has_labels = old.oneof.is_none() && new.oneof.is_none();
                certainty = match (has_labels && is_number(&new.holds), new.is_required) {
                    (true, true) => Certainty::Sure,
                    (true, false) => Certainty::RegistryOnly,
                    (false, true) => Certainty::Doubt,
                    (false, false) => continue,
                };
                (format!("only one of them requires `{name}`"), "keep the field's label")
            }
            _ => continue,
        };
        faults.push(Incompatibility {
            at: Some(new.at.clone()),
            certainty,
            ..fault(new, why, fix)
        });
    }
    faults
}
