//! Schema Registry's strict rules for JSON Schema: the reader must take all that the writer may write.

use rustc_hash::FxHashMap;

use super::{Incompatibility, field_path};
use crate::ledger::schema::JsonType;

pub fn incompatibilities(reader: &[JsonType], writer: &[JsonType]) -> Vec<Incompatibility> {
    Comparison { reader, writer, memo: FxHashMap::default() }.compare(0, 0, "")
}

struct Comparison<'s> {
    reader: &'s [JsonType],
    writer: &'s [JsonType],
    /// Whether each (reader, writer) pair is compatible. A pair in progress is assumed to be, which
    /// ends recursion.
    memo: FxHashMap<(usize, usize), bool>,
}

/// An out-of-range schema index, which stands for the schema that accepts any value.
const ANY: usize = usize::MAX;

fn reader_is_narrower(at: &str, how: &str) -> Incompatibility {
    let what = if at.is_empty() { "document".into() } else { format!("`{at}`") };
    Incompatibility::new(
        at,
        format!("the reader's {what} {how}"),
        "keep it as loose as it was, or add a new property",
    )
}

impl Comparison<'_> {
    fn compare(&mut self, reader: usize, writer: usize, at: &str) -> Vec<Incompatibility> {
        let any = JsonType::default();
        let (read, written) =
            (self.reader.get(reader).unwrap_or(&any), self.writer.get(writer).unwrap_or(&any));
        if let Some(&fits) = self.memo.get(&(reader, writer)) {
            return if fits { Vec::new() } else { vec![reader_is_narrower(at, "takes less")] };
        }
        self.memo.insert((reader, writer), true);
        let faults = match (&read.choices[..], &written.choices[..]) {
            _ if written.is_false => Vec::new(),
            ([], []) => self.compare_keywords(read, written, at),
            ([], choices) if written.properties.is_empty() => {
                choices.iter().flat_map(|&choice| self.compare(reader, choice, at)).collect()
            }
            ([], _) => self.compare_keywords(read, written, at),
            (choices, own) => {
                let all = if own.is_empty() { &[writer][..] } else { own };
                let is_lost = all.iter().any(|&one| {
                    !choices.iter().any(|&choice| self.compare(choice, one, at).is_empty())
                });
                let mut faults = Vec::new();
                if is_lost {
                    faults.push(reader_is_narrower(at, "has no choice for all that is written"));
                }
                faults.extend(self.compare_keywords(read, written, at));
                faults
            }
        };
        self.memo.insert((reader, writer), faults.is_empty());
        faults
    }

    fn compare_keywords(
        &mut self,
        read: &JsonType,
        written: &JsonType,
        at: &str,
    ) -> Vec<Incompatibility> {
        let takes = |kind: &str| {
            read.types.iter().any(|own| &**own == kind || &**own == "number" && kind == "integer")
        };
        let is_tighter = |(key, bound): (&crate::ledger::Text, &f64)| {
            written.bounds.get(key).is_none_or(|old| match key.to_lowercase() {
                key if key.contains("max") => bound < old,
                key if key.contains("min") => bound > old,
                _ => old % bound != 0.0,
            })
        };
        let loses_types = !read.types.is_empty()
            && (written.types.is_empty() || !written.types.iter().all(|kind| takes(kind)));
        let loses_values = || {
            read.values.as_ref().is_some_and(|own| {
                written.values.as_ref().is_none_or(|all| all.iter().any(|one| !own.contains(one)))
            })
        };
        let how = if read.is_false {
            Some("takes no value".into())
        } else if loses_types {
            Some(format!("takes only {}", read.types.join(" or ")))
        } else if loses_values() {
            Some("takes fewer values".into())
        } else if read.pattern.is_some() && read.pattern != written.pattern {
            Some("has another pattern".into())
        } else {
            read.bounds
                .iter()
                .find(|bound| is_tighter(*bound))
                .map(|(key, _)| format!("has a tighter {key}"))
        };
        if let Some(how) = how {
            return vec![reader_is_narrower(at, &how)];
        }
        let mut faults = self.compare_properties(read, written, at);
        if let Some(items) = read.items {
            faults.extend(self.compare(items, written.items.unwrap_or(ANY), at));
        }
        faults
    }

    fn compare_properties(
        &mut self,
        read: &JsonType,
        written: &JsonType,
        at: &str,
    ) -> Vec<Incompatibility> {
        let mut faults = Vec::new();
        let [read_rest, written_rest] = [read, written].map(|one| one.additional.unwrap_or(ANY));
        for name in read.required.iter().filter(|name| !written.required.contains(name)) {
            if !read
                .properties
                .get(name)
                .and_then(|&own| self.reader.get(own))
                .is_some_and(|own| own.has_default)
            {
                let own = field_path(at, name);
                faults.push(Incompatibility::new(
                    &own,
                    format!("only the reader requires `{own}`, and with no default"),
                    "give it a default, or leave it optional",
                ));
            }
        }
        for (name, &own) in &read.properties {
            let own_path = field_path(at, name);
            match written.properties.get(name) {
                Some(&other) => faults.extend(self.compare(own, other, &own_path)),
                None if faults.iter().any(|fault| fault.path == own_path)
                    || self.compare(own, written_rest, &own_path).is_empty() => {}
                None => {
                    let why = format!(
                        "only the reader types `{own_path}`, and the writer's object is open, so it may hold anything there"
                    );
                    faults.push(Incompatibility { is_strict_only: true, ..Incompatibility::new(&own_path, why, "close the object with additionalProperties: false, under a new subject") });
                }
            }
        }
        for (name, &other) in
            written.properties.iter().filter(|(name, _)| !read.properties.contains_key(*name))
        {
            let own = field_path(at, name);
            if !self.compare(read_rest, other, &own).is_empty() {
                faults.push(Incompatibility::new(
                    &own,
                    format!("only the writer has `{own}`, and the reader's object is closed"),
                    "keep the property",
                ));
            }
        }
        if read_rest != ANY && !self.compare(read_rest, written_rest, at).is_empty() {
            faults.push(reader_is_narrower(at, "takes fewer additional properties"));
        }
        faults
    }
}
