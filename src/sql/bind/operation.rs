//! A common form for the expressions that only compute a value from their operands.

use sqlparser::ast::{CeilFloorKind, Expr};

use crate::ledger::Transform::{self, Compute, Extract};

pub struct Operation<'a> {
    pub tag: String,
    pub operands: Vec<&'a Expr>,
    pub transform: Transform,
    /// A key of the grammar's `types`.
    pub returns: &'static str,
    pub never_null: bool,
    pub lossy: bool,
}

impl<'a> Operation<'a> {
    fn new(
        tag: impl Into<String>,
        returns: &'static str,
        operands: impl IntoIterator<Item = &'a Expr>,
    ) -> Self {
        let operands = operands.into_iter().collect();
        Self {
            tag: tag.into(),
            operands,
            transform: Compute,
            returns,
            never_null: false,
            lossy: returns == "boolean",
        }
    }

    pub fn of(expr: &'a Expr) -> Option<Self> {
        let test = |tag: &str, operands: &[&'a Expr]| Self {
            never_null: true,
            ..Self::new(tag, "boolean", operands.iter().copied())
        };
        let check = |tag: &str, negated: bool, operands: &[&'a Expr]| {
            Self::new(format!("{tag} {negated}"), "boolean", operands.iter().copied())
        };
        let cut = |operation: Self| Self { lossy: true, ..operation };
        let some = |expr: &'a Option<Box<Expr>>| expr.as_deref();
        Some(match expr {
            Expr::IsNull(e) => test("is null", &[e]),
            Expr::IsNotNull(e) => test("is not null", &[e]),
            Expr::IsTrue(e) => test("is true", &[e]),
            Expr::IsNotTrue(e) => test("is not true", &[e]),
            Expr::IsFalse(e) => test("is false", &[e]),
            Expr::IsNotFalse(e) => test("is not false", &[e]),
            Expr::IsUnknown(e) => test("is unknown", &[e]),
            Expr::IsNotUnknown(e) => test("is not unknown", &[e]),
            Expr::IsDistinctFrom(a, b) => test("is distinct", &[a, b]),
            Expr::IsNotDistinctFrom(a, b) => test("is not distinct", &[a, b]),
            Expr::IsJson { expr, negated, .. } => check("is json", *negated, &[expr]),
            Expr::IsNormalized { expr, negated, .. } => check("is normalized", *negated, &[expr]),
            Expr::Between { expr, negated, low, high } => {
                check("between", *negated, &[expr, low, high])
            }
            Expr::Like { negated, expr, pattern, .. } => check("like", *negated, &[expr, pattern]),
            Expr::ILike { negated, expr, pattern, .. } => {
                check("ilike", *negated, &[expr, pattern])
            }
            Expr::SimilarTo { negated, expr, pattern, .. } => {
                check("similar", *negated, &[expr, pattern])
            }
            Expr::RLike { negated, expr, pattern, .. } => {
                check("rlike", *negated, &[expr, pattern])
            }
            Expr::MemberOf(member) => check("member", false, &[&member.value, &member.array]),
            Expr::AnyOp { left, compare_op, right, .. } => {
                check(&format!("{compare_op} any"), false, &[left, right])
            }
            Expr::AllOp { left, compare_op, right } => {
                check(&format!("{compare_op} all"), false, &[left, right])
            }
            Expr::AtTimeZone { timestamp, time_zone } => {
                Self::new("at zone", "", [&**timestamp, time_zone])
            }
            Expr::Extract { field, expr, .. } => Self {
                transform: Extract,
                ..cut(Self::new(field.to_string().to_lowercase(), "", [&**expr]))
            },
            Expr::Ceil { expr, field } => {
                cut(Self::new(format!("ceil {}", scale(field)), "", [&**expr]))
            }
            Expr::Floor { expr, field } => {
                cut(Self::new(format!("floor {}", scale(field)), "", [&**expr]))
            }
            Expr::Position { expr, r#in } => cut(Self::new("position", "integer", [&**expr, r#in])),
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let operands = [Some(&**expr), some(substring_from), some(substring_for)];
                cut(Self::new("substring", "text", operands.into_iter().flatten()))
            }
            Expr::Trim { expr, trim_where, trim_what, trim_characters } => {
                let tag = trim_where.as_ref().map_or("trim".into(), |side| format!("trim {side}"));
                Self::new(
                    tag,
                    "text",
                    [&**expr]
                        .into_iter()
                        .chain(some(trim_what))
                        .chain(trim_characters.iter().flatten()),
                )
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => Self::new(
                "overlay",
                "text",
                [&**expr, overlay_what, overlay_from].into_iter().chain(some(overlay_for)),
            ),
            Expr::Interval(interval) => {
                let unit =
                    interval.leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
                Self::new(format!("interval {unit}").to_lowercase(), "", [&*interval.value])
            }
            Expr::Tuple(items) => Self::new("tuple", "", items),
            Expr::GroupingSets(sets) => Self::new("grouping sets", "", sets.iter().flatten()),
            Expr::Cube(sets) => Self::new("cube", "", sets.iter().flatten()),
            Expr::Rollup(sets) => Self::new("rollup", "", sets.iter().flatten()),
            Expr::Map(map) => {
                Self::new("map", "", map.entries.iter().flat_map(|e| [&*e.key, &*e.value]))
            }
            _ => return None,
        })
    }
}

fn scale(kind: &CeilFloorKind) -> String {
    match kind {
        CeilFloorKind::DateTimeField(field) => field.to_string().to_lowercase(),
        CeilFloorKind::Scale(scale) => scale.to_string(),
    }
}
