//! The text of `list`.

use super::phrases::{count, field_type};
use super::text::{BOLD, DIM, PLAIN, Page};
use crate::analysis::list::ListedDataset;

/// Fields are shown only `with_fields`: a whole repository has too many.
pub fn write(
    page: &mut Page,
    ledger: &crate::ledger::Ledger,
    listed: &[ListedDataset],
    with_fields: bool,
) {
    if listed.is_empty() {
        return page.line(PLAIN, "No dataset or field matches.");
    }
    let several_systems =
        listed.iter().any(|other| other.dataset.system != listed[0].dataset.system);
    for ListedDataset { dataset, fields } in listed {
        let system =
            if several_systems { format!(" in {}", dataset.system) } else { String::new() };
        let more = if dataset.complete { "" } else { " known" };
        page.row(vec![
            (BOLD, ledger.shown_name(&dataset.id).to_string()),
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
            page.row(vec![
                (PLAIN, format!("  {}", field.name)),
                (PLAIN, field_type(field)),
                (DIM, at),
            ]);
        }
    }
}
