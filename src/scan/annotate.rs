//! The third stage: adds the configuration and the owners, and connects the systems to each other.

use crate::ledger::{Ledger, remarks};
use crate::link;
use crate::repo::{Owners, Repo};

pub fn run(ledger: &mut Ledger, repo: &Repo) {
    ledger.pending.links = repo.config.links.clone();
    ledger.pending.addresses = repo.config.addresses.clone();
    ledger.pending.policy = repo.config.policy.clone();
    add_owners(ledger, &Owners::read(repo));
    link::connect_systems(ledger);
}

/// An owner in a dataset's description beats CODEOWNERS.
fn add_owners(ledger: &mut Ledger, owners: &Owners) {
    for dataset in ledger.datasets.iter_mut().filter(|dataset| dataset.owners.is_empty()) {
        let stated =
            dataset.description.as_deref().and_then(|text| remarks::find_value(text, "owner"));
        if let Some(owner) = stated {
            dataset.owners = vec![owner.into()];
        } else if let Some(at) = &dataset.at {
            dataset.owners = owners.for_path(&at.file).to_vec();
        }
    }
    for contract in ledger.contracts.iter_mut().filter(|contract| contract.owners.is_empty()) {
        contract.maintainers = owners.for_path(&contract.at.file).to_vec();
    }
}
