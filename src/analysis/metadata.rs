//! Reads tags, owners, units, retention and deprecation from properties, dbt's `meta`, comments and names.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::meaning::{MEANING, words_of};
use crate::ledger::{Dataset, End, Field, Ledger, PERSONAL_PROPERTY, Text, remarks};

pub const PII: &str = "pii";
/// The accepted spellings of the `pii` tag.
const PII_NAMES: [&str; 6] =
    [PII, "contains_pii", "is_pii", "personal", "personal_data", "personal data"];

/// The properties, tags and description of a dataset or a field.
#[derive(Clone, Copy)]
pub struct Metadata<'l> {
    properties: &'l BTreeMap<Text, Text>,
    tags: &'l [Text],
    description: Option<&'l str>,
}

impl<'l> From<&'l Dataset> for Metadata<'l> {
    fn from(Dataset { properties, tags, description, .. }: &'l Dataset) -> Self {
        Self { properties, tags, description: description.as_deref() }
    }
}

impl<'l> From<&'l Field> for Metadata<'l> {
    fn from(Field { properties, tags, description, .. }: &'l Field) -> Self {
        Self { properties, tags, description: description.as_deref() }
    }
}

impl<'l> Metadata<'l> {
    fn property(self, key: &str) -> Option<&'l str> {
        let is_it = |own: &str| {
            ["meta.", "labels."].iter().any(|start| own.strip_prefix(start) == Some(key))
        };
        let nested = || self.properties.iter().find(|(own, _)| is_it(own)).map(|(_, value)| value);
        self.properties.get(key).or_else(nested).map(|value| &**value)
    }

    pub fn value(self, key: &str) -> Option<&'l str> {
        self.property(key).or_else(|| remarks::find_value(self.description?, key))
    }

    /// `None` if the tag is neither set nor denied.
    pub fn is_tagged(self, tag: &str) -> Option<bool> {
        let is_pii = tag.eq_ignore_ascii_case(PII);
        if is_pii && self.is_marked_not_personal() {
            return Some(false);
        }
        let names = if is_pii { &PII_NAMES[..] } else { &[tag][..] };
        let listed = ["tags", "classification", "sensitivity"]
            .into_iter()
            .filter_map(|key| self.property(key));
        let mut tags =
            self.tags.iter().map(|own| &**own).chain(listed.flat_map(|all| all.split(", ")));
        let is_in_description =
            |name: &&str| self.description.is_some_and(|text| remarks::has_flag(text, name));
        if tags.any(|own| names.iter().any(|name| name.eq_ignore_ascii_case(own)))
            || names.iter().any(is_in_description)
        {
            return Some(true);
        }
        let flag = names.iter().find_map(|name| self.property(name))?;
        Some(!["false", "no", "none"].iter().any(|word| flag.eq_ignore_ascii_case(word)))
    }

    /// Whether `fieldtrace.toml` marks the data as not personal, whatever its sources are.
    pub fn is_marked_not_personal(self) -> bool {
        self.properties.get(PERSONAL_PROPERTY).is_some_and(|declared| &**declared == "false")
    }

    /// `Some` if deprecated, with the end date if there is one.
    pub fn deprecation(self) -> Option<Option<Date>> {
        let declared =
            ["deprecation_date", "deprecated"].into_iter().find_map(|key| self.property(key));
        if declared.is_some_and(|declared| declared.eq_ignore_ascii_case("false")) {
            return None;
        }
        let date = declared
            .or_else(|| self.value("deprecated"))
            .and_then(|declared| declared.get(..10)?.parse().ok());
        (declared.is_some() || self.is_tagged("deprecated") == Some(true)).then_some(date)
    }
}

pub fn field<'l>(ledger: &'l Ledger, end: &End) -> Option<&'l Field> {
    ledger.dataset(&end.dataset)?.field(end.field.as_ref()?)
}

/// The owners of a field, or else of its dataset.
pub fn owners(ledger: &Ledger, end: &End) -> Vec<Text> {
    match field(ledger, end).and_then(|field| Metadata::from(field).value("owner")) {
        Some(own) if own.starts_with('@') => own.split_whitespace().map(Text::from).collect(),
        Some(own) => vec![own.into()],
        None => {
            ledger.dataset(&end.dataset).map(|dataset| dataset.owners.clone()).unwrap_or_default()
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Unit<'l> {
    pub name: &'l str,
    /// What the unit measures, if it is a known unit.
    pub dimension: Option<&'static str>,
}

/// The field's declared unit, or else the one that its name ends in.
pub fn unit(field: &Field) -> Option<Unit<'_>> {
    let known = |word: &str| {
        let mut all =
            MEANING.units.iter().flat_map(|(of, units)| units.iter().map(move |names| (of, names)));
        all.find(|(_, names)| names.contains(word))
            .map(|(of, names)| Unit { name: names.first(), dimension: Some(of) })
    };
    match (Metadata::from(field).value("unit"), &words_of(&field.name)[..]) {
        (Some(name), _) => known(name).or(Some(Unit { name, dimension: None })),
        // `last_30_days` is a period, and `bytes_per_sec` a rate.
        (None, [.., before, last]) if before != "per" && before.parse::<u32>().is_err() => {
            known(last)
        }
        _ => None,
    }
}

/// How long a dataset keeps a row. `None` if that is not stated, or is unlimited.
pub fn retention(dataset: &Dataset) -> Option<String> {
    let only_compacts =
        dataset.property("cleanup.policy").is_some_and(|policy| !policy.contains("delete"));
    let timed = |key, per_second: u64| {
        let declared = dataset.property(key).filter(|declared| !declared.starts_with('-'))?;
        Some(
            declared
                .parse::<u64>()
                .map_or(declared.into(), |count| format_duration(count / per_second)),
        )
    };
    let declared = Metadata::from(dataset).value("retention").map(String::from);
    let declared = declared.or_else(|| {
        Some(format!(
            "{} days",
            Metadata::from(dataset)
                .value("retention_days")
                .or(dataset.property("partition_expiration_days"))?
        ))
    });
    let is_limit = |declared: &String| {
        !["", "forever", "indefinite", "infinite", "none", "unlimited"]
            .contains(&&*declared.to_lowercase())
    };
    declared
        .filter(is_limit)
        .or_else(|| timed("ttl", 1))
        .or_else(|| timed("retention.ms", 1000).filter(|_| !only_compacts))
}

const TIME_UNITS: [(&str, u64); 7] = [
    ("year", 31_536_000),
    ("month", 2_592_000),
    ("week", 604_800),
    ("day", 86_400),
    ("hour", 3600),
    ("minute", 60),
    ("second", 1),
];

/// `7 days`, in the longest unit that fits twice or exactly.
pub fn format_duration(seconds: u64) -> String {
    let fits = |(_, length): &&(&str, u64)| seconds == *length || seconds >= 2 * length;
    let (name, length) = TIME_UNITS[3..].iter().find(fits).unwrap_or(&TIME_UNITS[6]);
    let count = seconds / length;
    format!("{count} {name}{}", if count == 1 { "" } else { "s" })
}

/// Converts `4 h`, `30 minutes` or `PT4H` to seconds.
pub fn parse_duration(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let text = text.trim_start_matches(['p', 't']);
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let unit = if unit.trim().starts_with("hr") { "h" } else { unit.trim() };
    let (_, length) = TIME_UNITS.iter().rev().find(|(name, _)| {
        name.starts_with(unit.strip_suffix('s').filter(|rest| !rest.is_empty()).unwrap_or(unit))
    })?;
    Some((count.parse::<f64>().ok()? * *length as f64) as u64)
}

/// The explicit tags, plus `pii` if it is declared in any other way.
pub fn tags<'l>(declared: impl Into<Metadata<'l>>) -> Vec<&'l str> {
    let declared = declared.into();
    let is_implied =
        declared.is_tagged(PII) == Some(true) && !declared.tags.iter().any(|tag| &**tag == PII);
    declared.tags.iter().map(|tag| &**tag).chain(is_implied.then_some(PII)).collect()
}
