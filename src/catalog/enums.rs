//! Enumerated types, whose labels are the values that a column accepts.

use super::{Catalog, Name, Type};
use crate::ledger::Text;

#[derive(Clone)]
pub enum EnumChange {
    Create(Vec<Text>),
    Add(Text),
    Relabel(Text, Text),
    Rename(Name),
}

/// A type's own name: without its schema, and without the brackets of an array.
fn base_type_name(data_type: &Type) -> Option<String> {
    Some(data_type.name.as_ref()?.rsplit('.').next()?.trim_end_matches("[]").to_lowercase())
}

/// The labels of `enum('a','b')`.
fn inline_labels(data_type: &Type) -> Option<Vec<Text>> {
    let list = data_type.name.as_ref()?.strip_prefix("enum('")?.strip_suffix("')")?;
    Some(list.split("','").map(|label| label.replace("''", "'").into()).collect())
}

impl Catalog {
    pub(super) fn change_enum(&mut self, system: Text, name: &Name, change: EnumChange) {
        let mut key = (system, name.text().to_lowercase());
        let labels = match (change, self.enums.remove(&key)) {
            (EnumChange::Create(labels), _) => labels,
            (_, None) => return,
            (EnumChange::Add(new), Some(labels)) if labels.contains(&new) => labels,
            (EnumChange::Add(new), Some(labels)) => [labels, vec![new]].concat(),
            (EnumChange::Relabel(old, new), Some(labels)) => labels
                .into_iter()
                .map(|label| if label == old { new.clone() } else { label })
                .collect(),
            (EnumChange::Rename(new), Some(labels)) => {
                for table in self.tables.iter_mut().filter(|table| table.address.system == key.0) {
                    for id in table.present_columns() {
                        let types = table.column_mut(id).data_type.iter_mut();
                        for data_type in
                            types.filter(|own| base_type_name(own).as_ref() == Some(&key.1))
                        {
                            let is_array =
                                data_type.name.as_ref().is_some_and(|name| name.ends_with("[]"));
                            *data_type =
                                Type::named(format!("{new}{}", if is_array { "[]" } else { "" }));
                        }
                    }
                }
                key.1 = new.text().to_lowercase();
                labels
            }
        };
        self.enums.insert(key, labels);
    }

    /// Sets each enum column's accepted values to the final labels of its type.
    pub fn assign_enum_values(&mut self) {
        for table in &mut self.tables {
            for id in table.present_columns() {
                if let Some(labels) = table.column(id).data_type.as_ref().and_then(inline_labels) {
                    table.column_mut(id).values = labels;
                }
                let name = table.column(id).data_type.as_ref().and_then(base_type_name);
                if let Some(labels) =
                    name.and_then(|name| self.enums.get(&(table.address.system.clone(), name)))
                {
                    table.column_mut(id).values.clone_from(labels);
                }
            }
        }
    }
}
