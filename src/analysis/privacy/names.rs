//! Guesses from names which fields are personal. A guess stays unconfirmed until someone tags the field.

use crate::analysis::meaning::{MEANING, words_of};
use crate::analysis::types::{self, TypeFamily};
use crate::ledger::{Dataset, Field};

fn is_person(word: &str) -> bool {
    MEANING.personal.people.contains(word)
        || word.strip_suffix('s').is_some_and(|one| MEANING.personal.people.contains(one))
}

pub fn looks_personal(dataset: &Dataset, field: &Field) -> bool {
    let known = &MEANING.personal;
    let words = words_of(&field.name);
    let ending = |list: &crate::analysis::meaning::WordList| {
        (words.len().saturating_sub(3)..words.len())
            .find(|&start| list.contains(&words[start..].join("_")))
    };
    let (always, maybe) = (ending(&known.always), ending(&known.of_a_person));
    let Some(start) = always.or(maybe) else { return false };
    // A nested field's parent says whose data it is, as a dataset's name does for a column.
    let holder = field
        .name
        .rsplit('.')
        .nth(1)
        .filter(|name| !["after", "before", "body", "response"].contains(name));
    let whose = words[..start]
        .last()
        .cloned()
        .or_else(|| words_of(holder.unwrap_or(&dataset.name)).pop())
        .unwrap_or_default();
    let is_other = |word: &String| known.flags.contains(word) || known.others.contains(word);
    let is_flag = field.data_type.as_deref().and_then(types::family) == Some(TypeFamily::Boolean);
    !is_flag && !words[..start].iter().any(is_other) && (always.is_some() || is_person(&whose))
}

#[cfg(test)]
mod tests {
    use crate::ledger::{Dataset, Field, Kind};

    #[test]
    fn a_name_is_personal_only_where_it_is_a_persons() {
        let looks = |name: &str| {
            let (dataset, field) = name.split_once('.').unwrap();
            super::looks_personal(
                &Dataset::shared(Kind::Table, dataset),
                &Field { name: field.into(), ..Field::default() },
            )
        };
        for name in [
            "t.email",
            "t.contactEmail",
            "t.date_of_birth",
            "users.name",
            "orders.customer_name",
            "t.buyer.address",
            "dim_customers.city",
        ] {
            assert!(looks(name), "{name}");
        }
        for name in [
            "t.product_name",
            "products.name",
            "users.product_name",
            "t.email_verified",
            "t.is_email",
            "t.support_email",
            "blocks.address",
            "t.zip",
            "t.table_full_name",
        ] {
            assert!(!looks(name), "{name}");
        }
    }
}
