//! Merges two ledgers.

use super::{Dataset, Ledger, Pending};

impl Ledger {
    /// Adds the contents of `other`, whose systems must be disconnected and whose ids must be compatible.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        self.datasets.append(&mut other.datasets);
        self.datasets.sort_by(|a, b| a.id.cmp(&b.id));
        self.datasets.dedup_by(|later, first| later.id == first.id && merge_dataset(first, later));
        if !other.edges.is_empty() {
            self.edges.append(&mut other.edges);
            self.edges.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        }
        self.gaps.append(&mut other.gaps);
        self.mentions.append(&mut other.mentions);
        self.digests.append(&mut other.digests);
        self.stamps.append(&mut other.stamps);
        self.contracts.append(&mut other.contracts);
        let (total, part) = (&mut self.coverage, other.coverage);
        for (sums, counts) in [(&mut total.read, part.read), (&mut total.not_read, part.not_read)] {
            for (kind, count) in counts {
                *sums.entry(kind).or_default() += count;
            }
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
        let Pending {
            roots,
            connectors,
            remotes,
            edges,
            gaps,
            copies,
            hosts,
            dialects,
            links,
            addresses,
            records,
            policy,
            originals: _,
        } = other.pending;
        let all = &mut self.pending;
        all.roots.extend(roots);
        all.connectors.extend(connectors);
        all.remotes.extend(remotes);
        all.edges.extend(edges);
        all.gaps.extend(gaps);
        all.copies.extend(copies);
        all.hosts.extend(hosts);
        all.dialects.extend(dialects);
        all.links.extend(links);
        all.addresses.extend(addresses);
        all.records.extend(records);
        all.policy.merge(policy);
    }
}

/// Merges `other` into `first`, which is the same dataset. Returns true, for `dedup_by`.
fn merge_dataset(first: &mut Dataset, other: &mut Dataset) -> bool {
    let lists = [
        (&mut first.aliases, &other.aliases),
        (&mut first.owners, &other.owners),
        (&mut first.tags, &other.tags),
    ];
    for (own, more) in lists {
        own.extend(more.iter().filter(|name| !own.contains(name)).cloned().collect::<Vec<_>>());
    }
    for field in other.fields.drain(..) {
        match first.fields.iter_mut().find(|own| own.name == field.name) {
            Some(own) => {
                own.sites.extend(field.sites);
                own.properties.extend(field.properties);
                own.data_type = own.data_type.take().or(field.data_type);
                own.at = own.at.take().or(field.at);
            }
            None => first.fields.push(field),
        }
    }
    first.properties.append(&mut other.properties);
    first.fingerprints.append(&mut other.fingerprints);
    first.lifecycle.append(&mut other.lifecycle);
    first.at = first.at.take().or(other.at.take());
    first.description = first.description.take().or(other.description.take());
    first.logic = first.logic.take().or(other.logic.take());
    first.complete &= other.complete;
    true
}
