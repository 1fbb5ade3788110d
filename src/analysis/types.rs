//! Compares data types across their many spellings.

use std::cmp::Ordering;

use serde::Deserialize;

use super::meaning::{MEANING, WordList};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WideningOrder {
    family: TypeFamily,
    ladder: Vec<WordList>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TypeFamily {
    Integer,
    Fraction,
    Text,
    Boolean,
    Time,
    /// A time with its zone.
    Zoned,
}

impl TypeFamily {
    /// Merges the families that dialects and contracts separate inconsistently.
    pub fn coarse(self) -> Self {
        match self {
            Self::Integer => Self::Fraction,
            Self::Zoned => Self::Time,
            other => other,
        }
    }
}

struct ParsedType {
    name: String,
    sizes: Vec<u64>,
}

fn parse(written: &str) -> ParsedType {
    let (start, rest) = written.split_once('(').unwrap_or((written, ""));
    let (inside, end) = rest.split_once(')').unwrap_or((rest, ""));
    let name = start
        .split_whitespace()
        .chain(end.split_whitespace())
        .collect::<Vec<_>>()
        .join("_")
        .to_lowercase();
    let sizes = inside.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    ParsedType { name, sizes }
}

impl WideningOrder {
    fn rung(&self, name: &str) -> Option<usize> {
        self.ladder.iter().position(|names| names.contains(name))
    }
}

pub fn family(written: &str) -> Option<TypeFamily> {
    let ParsedType { sizes, name } = parse(written);
    let family = MEANING.types.iter().find(|order| order.rung(&name).is_some())?.family;
    // `numeric(38, 0)` holds only whole numbers, and `string (date-time)` is no plain text.
    match family {
        TypeFamily::Fraction if matches!(sizes[..], [_, 0]) => Some(TypeFamily::Integer),
        TypeFamily::Text if written.contains(&format!("{name} (")) => None,
        _ => Some(family),
    }
}

/// `Greater` if the new type holds all that the old one does, and more. `None` if neither holds the other.
pub fn widening(old: &str, new: &str) -> Option<Ordering> {
    let squeezed = |text: &str| text.to_lowercase().replace(char::is_whitespace, "");
    if squeezed(old) == squeezed(new) {
        return Some(Ordering::Equal);
    }
    let (old, new) = (parse(old), parse(new));
    let shared =
        MEANING.types.iter().find_map(|order| order.rung(&old.name).zip(order.rung(&new.name)));
    let rungs = match shared {
        Some((low, high)) => high.cmp(&low),
        None if old.name == new.name && old.sizes != new.sizes => Ordering::Equal,
        None => return None,
    };
    let room = |sizes: &[u64]| {
        let scale = sizes.get(1).copied().unwrap_or(0);
        sizes.first().map_or([u64::MAX; 2], |size| [size.saturating_sub(scale), scale])
    };
    let ([a, b], [c, d]) = (room(&old.sizes), room(&new.sizes));
    let mut all = [rungs, c.cmp(&a), d.cmp(&b)].into_iter().filter(|order| order.is_ne());
    let first = all.next().unwrap_or(Ordering::Equal);
    all.all(|order| order == first).then_some(first)
}

#[cfg(test)]
mod tests {
    use std::cmp::Ordering::{Equal, Greater, Less};

    #[test]
    fn types_are_ordered_by_what_they_hold() {
        for (old, new, order) in [
            ("int", "INTEGER", Some(Equal)),
            ("character varying(20)", "varchar(20)", Some(Equal)),
            ("int", "bigint", Some(Greater)),
            ("varchar(20)", "text", Some(Greater)),
            ("text", "varchar(20)", Some(Less)),
            ("numeric(10,2)", "decimal(12, 2)", Some(Greater)),
            ("numeric(10,2)", "numeric(10,4)", None),
            ("timestamp(3) with time zone", "timestamptz(3)", Some(Equal)),
            ("timestamptz", "timestamp", None),
            ("datetime", "timestamp", None),
            ("date", "datetime", Some(Greater)),
            ("int", "text", None),
            ("mood", "feeling", None),
        ] {
            assert_eq!(super::widening(old, new), order, "{old} to {new}");
        }
    }
}
