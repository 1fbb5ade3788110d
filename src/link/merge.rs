//! Puts the ledgers of several repositories side by side.

use crate::ledger::{Ledger, Position, Text};

/// One ledger of them all. Paths and systems start with their repository's name, so nothing mixes.
pub fn merge(mut parts: Vec<(String, Ledger)>) -> Ledger {
    if parts.len() == 1 {
        return parts.remove(0).1;
    }
    parts.sort_by(|a, b| a.0.cmp(&b.0));
    let mut all = Ledger::default();
    for (root, mut ledger) in parts {
        Root(&root).enclose(&mut ledger);
        all.datasets.append(&mut ledger.datasets);
        all.edges.append(&mut ledger.edges);
        all.gaps.append(&mut ledger.gaps);
        all.mentions.append(&mut ledger.mentions);
        let (total, part) = (&mut all.coverage, ledger.coverage);
        for (sums, counts) in [(&mut total.read, part.read), (&mut total.not_read, part.not_read)] {
            counts.into_iter().for_each(|(kind, count)| *sums.entry(kind).or_default() += count);
        }
        for used in part.dialects {
            let same = total
                .dialects
                .iter_mut()
                .find(|d| (&d.name, &d.chosen_by) == (&used.name, &used.chosen_by));
            match same {
                Some(same) => same.files += used.files,
                None => total.dialects.push(used),
            }
        }
    }
    all.datasets.sort_by(|a, b| a.id.cmp(&b.id));
    all.edges.sort_by(|a, b| a.key().cmp(&b.key()));
    all.gaps.sort();
    all.coverage.dialects.sort_by_key(|used| std::cmp::Reverse(used.files));
    all
}

struct Root<'a>(&'a str);

impl Root<'_> {
    fn path(&self, path: &mut Text) {
        *path = format!("{}/{path}", self.0).into();
    }

    fn id(&self, id: &mut Text) {
        let (kind, rest) = id.split_once(':').unwrap_or(("", id));
        *id = format!("{kind}:{}/{rest}", self.0).into();
    }

    fn positions<'a>(&self, positions: impl IntoIterator<Item = &'a mut Position>) {
        positions.into_iter().for_each(|at| self.path(&mut at.file));
    }

    fn enclose(&self, ledger: &mut Ledger) {
        for dataset in &mut ledger.datasets {
            self.id(&mut dataset.id);
            self.path(&mut dataset.system);
            self.positions(&mut dataset.at);
            self.positions(dataset.grants.iter_mut().map(|grant| &mut grant.at));
            let promised = dataset.contract.iter_mut().flat_map(|contract| &mut contract.fields);
            self.positions(promised.flat_map(|field| &mut field.at));
            for constraint in &mut dataset.constraints {
                self.positions([&mut constraint.at]);
                constraint.references.iter_mut().for_each(|far| self.id(&mut far.dataset));
            }
            let promised = dataset.contract.iter_mut().flat_map(|contract| &mut contract.fields);
            for field in dataset.fields.iter_mut().chain(promised) {
                self.positions(field.at.iter_mut().chain(&mut field.sites));
                self.positions(field.history.iter_mut().map(|line| &mut line.at));
            }
        }
        for edge in &mut ledger.edges {
            self.id(&mut edge.from.dataset);
            self.id(&mut edge.to.dataset);
            edge.evidence.iter_mut().for_each(|step| self.path(&mut step.file));
        }
        for gap in &mut ledger.gaps {
            self.positions([&mut gap.at]);
            gap.dataset.iter_mut().chain(&mut gap.reads).for_each(|id| self.id(id));
        }
        ledger.mentions.iter_mut().for_each(|mentions| self.path(&mut mentions.file));
    }
}
