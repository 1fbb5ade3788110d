//! The text of `list`.

use super::text::{BOLD, DIM, PLAIN, Page};
use super::words::{count, typing};
use crate::analysis::list::Listed;

/// Fields are shown only `with_fields`: a whole repository has too many.
pub fn write(page: &mut Page, listed: &[Listed], with_fields: bool) {
    if listed.is_empty() {
        return page.line(PLAIN, "No dataset or field matches.");
    }
    let several_systems =
        listed.iter().any(|other| other.dataset.system != listed[0].dataset.system);
    for Listed { dataset, fields } in listed {
        let system =
            if several_systems { format!(" in {}", dataset.system) } else { String::new() };
        let more = if dataset.complete { "" } else { " known" };
        page.row(vec![
            (BOLD, dataset.name.to_string()),
            (
                PLAIN,
                format!("{}{system}, {}{more}", dataset.kind, count(dataset.fields.len(), "field")),
            ),
            (DIM, dataset.at.as_ref().map_or("not defined here".into(), ToString::to_string)),
        ]);
        if !with_fields {
            continue;
        }
        for field in fields {
            let at = field.at.as_ref().map(ToString::to_string).unwrap_or_default();
            page.row(vec![(PLAIN, format!("  {}", field.name)), (PLAIN, typing(field)), (DIM, at)]);
        }
    }
}
