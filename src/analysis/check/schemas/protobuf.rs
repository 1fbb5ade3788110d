//! Protobuf's compatibility rules. Fields are matched by number, so a rename is safe on the wire.

use super::{Incompatibility, field_path};
use crate::ledger::schema::{Message, MessageField};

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

fn compare_fields(reader: &Message, writer: &Message) -> Vec<Incompatibility> {
    let holder = reader.name.split_once('.').map_or("", |(_, nested)| nested);
    let fault = |field: &MessageField, is_read: bool, why: String, fix| Incompatibility {
        at: is_read.then(|| field.at.clone()),
        ..Incompatibility::new(&field_path(holder, &field.name), why, fix)
    };
    let has_oneof = |message: &Message, name| {
        message.fields.iter().any(|field| field.oneof.as_ref() == Some(name))
    };
    let numbered = |message: &'_ Message, number| {
        message.fields.iter().position(|field| field.number == number)
    };
    let mut faults = Vec::new();
    for old in &writer.fields {
        let name = &old.name;
        let new = numbered(reader, old.number).map(|place| &reader.fields[place]);
        if old.is_required && new.is_none() {
            faults.push(fault(
                old,
                false,
                format!("the reader lacks the required field `{name}`"),
                "keep the field",
            ));
        } else if let Some(oneof) = old.oneof.as_ref().filter(|&own| {
            has_oneof(reader, own) && new.is_none_or(|new| new.oneof.as_ref() != Some(own))
        }) {
            faults.push(fault(
                old,
                false,
                format!("the reader's oneof {oneof} lacks `{name}`"),
                "keep the member, and mark it deprecated",
            ));
        }
    }
    for new in &reader.fields {
        let name = &new.name;
        let old = numbered(writer, new.number).map(|place| &writer.fields[place]);
        let was_apart = |field: &MessageField| {
            numbered(writer, field.number).is_some_and(|place| writer.fields[place].oneof.is_none())
        };
        let is_crowded = |oneof| {
            has_oneof(writer, oneof)
                || reader
                    .fields
                    .iter()
                    .filter(|one| one.oneof == new.oneof && was_apart(one))
                    .count()
                    > 1
        };
        let is_number = |held: &str| {
            WIRE_COMPATIBLE.iter().any(|group| group.contains(&held) && !group.contains(&"string"))
                || matches!(held, "float" | "double")
        };
        let (why, fix) = match old {
            _ if new.is_required && old.is_none() => (
                format!("only the reader has the required field `{name}`"),
                "make the field optional",
            ),
            Some(old)
                if old.holds != new.holds
                    && !WIRE_COMPATIBLE.iter().any(|group| {
                        group.contains(&&*old.holds) && group.contains(&&*new.holds)
                    }) =>
            {
                (
                    format!(
                        "field {} is written as {}, and read as {}",
                        new.number, old.holds, new.holds
                    ),
                    "give the new type a new number",
                )
            }
            Some(old) if old.is_repeated != new.is_repeated && is_number(&new.holds) => (
                format!("only one of them repeats the number `{name}`"),
                "give the new type a new number",
            ),
            Some(_) if was_apart(new) && new.oneof.as_ref().is_some_and(is_crowded) => (
                format!("`{name}` has moved into a oneof with other fields"),
                "leave the field where it was",
            ),
            _ => continue,
        };
        faults.push(fault(new, true, why, fix));
    }
    faults
}
