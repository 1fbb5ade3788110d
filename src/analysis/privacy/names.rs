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
    let is_ambiguous = known.ambiguous.contains(&words[start..].join("_"));
    may_hold_free_value(field)
        && !words[..start].iter().any(is_other)
        && (always.is_some() || is_person(&whose))
        && !(is_ambiguous && has_other_meaning(dataset, field, &words))
}

/// What kind of personal data a field's name says that it holds: `email` for `contactEmail`. Else its own last name.
pub fn kind_of(field: &str) -> String {
    let (known, words) = (&MEANING.personal, words_of(field));
    let mut endings =
        (words.len().saturating_sub(3)..words.len()).map(|start| words[start..].join("_"));
    let kind =
        endings.find(|ending| known.always.contains(ending) || known.of_a_person.contains(ending));
    kind.unwrap_or_else(|| field.rsplit('.').next().unwrap_or(field).into())
}

/// Whether the dataset lists codes or places, and not people.
pub fn is_code_table(dataset: &Dataset) -> bool {
    let is_listed = |word: &String| MEANING.personal.code_tables.contains(word);
    let words = words_of(&dataset.name);
    words.last().is_some_and(is_listed)
        || words.len() > 1 && MEANING.personal.code_prefixes.contains(&words[0])
}

/// A flag identifies nobody.
pub fn may_hold_free_value(field: &Field) -> bool {
    field.data_type.as_deref().and_then(types::family) != Some(TypeFamily::Boolean)
}

/// Whether a name such as `ip` or `full_name` stands for something else here.
fn has_other_meaning(dataset: &Dataset, field: &Field, words: &[String]) -> bool {
    let known = &MEANING.personal;
    let stem = &words[..words.len() - 1];
    let is_counterpart = |other: &Field| {
        let own = words_of(&other.name);
        own.split_last()
            .is_some_and(|(last, rest)| rest == stem && known.counterparts.contains(last))
    };
    let family = field.data_type.as_deref().and_then(types::family);
    if field.data_type.as_deref().is_some_and(|name| known.address_types.contains(name))
        || stem.iter().any(|word| known.visitors.contains(word))
    {
        return false;
    }
    is_code_table(dataset)
        || !field.values.is_empty()
        || matches!(family, Some(TypeFamily::Fraction | TypeFamily::Time | TypeFamily::Zoned))
        || stem.iter().any(|word| known.measures.contains(word))
        || dataset.fields.iter().any(is_counterpart)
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
            "visits.ip",
            "t.submitter_ip",
            "invite_codes.email",
            "invite_codes.client_ip",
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
            "t.default_category_ip",
            "t.paid_amount_ip",
            "diagnosis_codes.ip",
            "countries.full_name",
            "t.template_email",
        ] {
            assert!(!looks(name), "{name}");
        }
    }
}
