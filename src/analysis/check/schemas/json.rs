//! Schema Registry's strict rules for JSON Schema: the reader must take all that the writer may write.

use rustc_hash::FxHashMap;

use super::{Fault, path};
use crate::ledger::schema::Json;

pub fn faults(reader: &[Json], writer: &[Json]) -> Vec<Fault> {
    Comparison { reader, writer, known: FxHashMap::default() }.of(0, 0, "")
}

struct Comparison<'s> {
    reader: &'s [Json],
    writer: &'s [Json],
    /// Whether each (reader, writer) pair is compatible. A pair in progress is assumed to be, which
    /// ends recursion.
    known: FxHashMap<(usize, usize), bool>,
}

/// An out-of-range schema index, which stands for the schema that accepts any value.
const ANY: usize = usize::MAX;

fn narrower(at: &str, how: &str) -> Fault {
    let what = if at.is_empty() { "document".into() } else { format!("`{at}`") };
    Fault::new(
        at,
        format!("the reader's {what} {how}"),
        "keep it as loose as it was, or add a new property",
    )
}

impl Comparison<'_> {
    fn of(&mut self, reader: usize, writer: usize, at: &str) -> Vec<Fault> {
        let any = Json::default();
        let (read, written) =
            (self.reader.get(reader).unwrap_or(&any), self.writer.get(writer).unwrap_or(&any));
        if let Some(&fits) = self.known.get(&(reader, writer)) {
            return if fits { Vec::new() } else { vec![narrower(at, "takes less")] };
        }
        self.known.insert((reader, writer), true);
        let faults = match (&read.choices[..], &written.choices[..]) {
            _ if written.is_false => Vec::new(),
            ([], []) => self.plain(read, written, at),
            ([], choices) if written.properties.is_empty() => {
                choices.iter().flat_map(|&choice| self.of(reader, choice, at)).collect()
            }
            ([], _) => self.plain(read, written, at),
            (choices, own) => {
                let all = if own.is_empty() { &[writer][..] } else { own };
                let is_lost = all
                    .iter()
                    .any(|&one| !choices.iter().any(|&choice| self.of(choice, one, at).is_empty()));
                let mut faults = Vec::new();
                if is_lost {
                    faults.push(narrower(at, "has no choice for all that is written"));
                }
                faults.extend(self.plain(read, written, at));
                faults
            }
        };
        self.known.insert((reader, writer), faults.is_empty());
        faults
    }

    fn plain(&mut self, read: &Json, written: &Json, at: &str) -> Vec<Fault> {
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
            return vec![narrower(at, &how)];
        }
        let mut faults = self.members(read, written, at);
        if let Some(items) = read.items {
            faults.extend(self.of(items, written.items.unwrap_or(ANY), at));
        }
        faults
    }

    fn members(&mut self, read: &Json, written: &Json, at: &str) -> Vec<Fault> {
        let mut faults = Vec::new();
        let [read_rest, written_rest] = [read, written].map(|one| one.additional.unwrap_or(ANY));
        for name in read.required.iter().filter(|name| !written.required.contains(name)) {
            if !read
                .properties
                .get(name)
                .and_then(|&own| self.reader.get(own))
                .is_some_and(|own| own.has_default)
            {
                let own = path(at, name);
                faults.push(Fault::new(
                    &own,
                    format!("only the reader requires `{own}`, and with no default"),
                    "give it a default, or leave it optional",
                ));
            }
        }
        for (name, &own) in &read.properties {
            let own_path = path(at, name);
            match written.properties.get(name) {
                Some(&other) => faults.extend(self.of(own, other, &own_path)),
                None if faults.iter().any(|fault| fault.path == own_path)
                    || self.of(own, written_rest, &own_path).is_empty() => {}
                None => {
                    let why = format!(
                        "only the reader types `{own_path}`, and the writer's object is open, so it may hold anything there"
                    );
                    faults.push(Fault { is_strict: true, ..Fault::new(&own_path, why, "close the object with additionalProperties: false, under a new subject") });
                }
            }
        }
        for (name, &other) in
            written.properties.iter().filter(|(name, _)| !read.properties.contains_key(*name))
        {
            let own = path(at, name);
            if !self.of(read_rest, other, &own).is_empty() {
                faults.push(Fault::new(
                    &own,
                    format!("only the writer has `{own}`, and the reader's object is closed"),
                    "keep the property",
                ));
            }
        }
        if read_rest != ANY && !self.of(read_rest, written_rest, at).is_empty() {
            faults.push(narrower(at, "takes fewer additional properties"));
        }
        faults
    }
}
