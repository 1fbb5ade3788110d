//! What is known of a value besides its sources: its type, its nullability, and a digest of its
//! logic.

pub use super::digest::Digest;
use crate::catalog::Type;
use crate::sql::Dialect;

#[derive(Clone, Default)]
pub struct ValueInfo {
    pub data_type: Option<Type>,
    pub nullable: Option<bool>,
    /// A literal, whose type adapts to the other operands.
    pub literal: bool,
    pub digest: Digest,
}

impl ValueInfo {
    pub fn unknown(digest: Digest) -> Self {
        Self { digest, ..Self::default() }
    }

    pub fn typed(self, data_type: Option<Type>) -> Self {
        Self { data_type, literal: false, ..self }
    }

    pub fn nullable(self, nullable: Option<bool>) -> Self {
        Self { nullable, ..self }
    }

    pub fn type_name(&self) -> Option<&str> {
        self.data_type.as_ref()?.name.as_deref()
    }

    /// A value that is any one of `values`.
    pub fn one_of(values: &[Self], tag: &str, dialect: &Dialect) -> Self {
        Self {
            data_type: common_type(values, dialect),
            nullable: any_null(values),
            literal: false,
            digest: combined_digest(tag, values),
        }
    }

    /// A value that is computed from `values`, and null when any of them is.
    pub fn strict(values: &[Self], tag: &str) -> Self {
        Self::unknown(combined_digest(tag, values)).nullable(any_null(values))
    }
}

pub fn combined_digest(tag: &str, values: &[ValueInfo]) -> Digest {
    values.iter().fold(Digest::of(tag), |digest, value| digest.and(value.digest))
}

pub fn any_null(values: &[ValueInfo]) -> Option<bool> {
    combine_nullability(values, true)
}

pub fn all_null(values: &[ValueInfo]) -> Option<bool> {
    combine_nullability(values, false)
}

/// One value with the `decisive` nullability decides. Otherwise all must be known.
fn combine_nullability(values: &[ValueInfo], decisive: bool) -> Option<bool> {
    if values.iter().any(|value| value.nullable == Some(decisive)) {
        return Some(decisive);
    }
    values.iter().all(|value| value.nullable.is_some()).then_some(!decisive)
}

/// The type that all the values have. Where they differ, databases differ too, so it is unknown.
pub fn common_type(values: &[ValueInfo], dialect: &Dialect) -> Option<Type> {
    let typed = |value: &&ValueInfo| !value.literal || value.data_type.is_some();
    let first = values.iter().find(|value| !value.literal).or(values.iter().find(typed))?;
    let name =
        first.type_name().or_else(|| first.data_type.as_ref()?.members.as_ref().map(|_| ""))?;
    let base = dialect.base_type(name);
    let mut sized = true;
    for value in values.iter().filter(typed) {
        let other = value.type_name().unwrap_or_default();
        let adapts = value.literal && !first.literal && {
            let is =
                |kind| dialect.result_type(kind).is_some_and(|t| t.name.as_deref() == Some(other));
            is("text") || (is("integer") && dialect.sums.contains_key(base) && base != "smallint")
        };
        if value.data_type.is_none() || (dialect.base_type(other) != base && !adapts) {
            return None;
        }
        sized &= other == name;
    }
    if sized { first.data_type.clone() } else { Some(Type::named(base)) }
}
