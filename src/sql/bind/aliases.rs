//! For dialects in which a select alias may be named before it is given.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use sqlparser::ast::{Expr, SelectItem};

use super::visit;

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Started,
    Placed,
}

fn for_each_part(item: &SelectItem, mut each: impl FnMut(&Expr)) {
    if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item {
        _ = visit::expressions(expr, |part| {
            each(part);
            ControlFlow::Continue(())
        });
    }
}

pub fn gives_alias(item: &SelectItem, name: &str) -> bool {
    let mut is_given = matches!(item, SelectItem::ExprWithAlias { alias, .. } if alias.value.eq_ignore_ascii_case(name));
    for_each_part(item, |part| {
        is_given |=
            matches!(part, Expr::Named { name: own, .. } if own.value.eq_ignore_ascii_case(name));
    });
    is_given
}

/// The positions of the items, each after those whose aliases it names. `None` if two name each other.
pub fn aliases_first(items: &[SelectItem]) -> Option<Vec<usize>> {
    let mut aliases = FxHashMap::default();
    for (place, item) in items.iter().enumerate() {
        if let SelectItem::ExprWithAlias { alias, .. } = item {
            aliases.insert(alias.value.to_lowercase(), place);
        }
        for_each_part(item, |part| {
            if let Expr::Named { name, .. } = part {
                aliases.insert(name.value.to_lowercase(), place);
            }
        });
    }
    let (mut order, mut progress) = (Vec::new(), vec![Progress::Waiting; items.len()]);
    let mut todo: Vec<_> = (0..items.len()).rev().map(|place| (place, Progress::Started)).collect();
    while let Some((place, next)) = todo.pop() {
        match (progress[place], next) {
            (Progress::Placed, _) => continue,
            (_, Progress::Placed) => order.push(place),
            (Progress::Started, _) => return None,
            (Progress::Waiting, _) => {
                todo.push((place, Progress::Placed));
                for_each_part(&items[place], |part| {
                    if let Expr::Identifier(name) = part {
                        let named =
                            aliases.get(&name.value.to_lowercase()).filter(|&&own| own != place);
                        todo.extend(named.map(|&own| (own, Progress::Started)));
                    }
                });
            }
        }
        progress[place] = next;
    }
    Some(order)
}
