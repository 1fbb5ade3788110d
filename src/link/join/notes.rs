//! Applies the owners, tags and descriptions in `fieldtrace.toml`, which override other sources.

use super::graph::Graph;
use crate::ledger::Text;
use crate::ledger::policy::Note;

pub fn add(graph: &mut Graph, notes: &[Note]) {
    for note in notes {
        for end in note.ends(graph.datasets) {
            let Some(node) = graph.node(&end.dataset) else { continue };
            graph.keep(node);
            let dataset = &mut graph.datasets[node];
            let (tags, properties, description) = match &end.field {
                Some(name) => {
                    let Some(field) = dataset.fields.iter_mut().find(|field| field.name == *name)
                    else {
                        continue;
                    };
                    if !note.owners.is_empty() {
                        field.properties.insert("owner".into(), note.owners.join(" ").into());
                    }
                    (&mut field.tags, &mut field.properties, &mut field.description)
                }
                None => {
                    if !note.owners.is_empty() {
                        dataset.owners.clone_from(&note.owners);
                    }
                    (&mut dataset.tags, &mut dataset.properties, &mut dataset.description)
                }
            };
            let new: Vec<Text> =
                note.tags.iter().filter(|tag| !tags.contains(tag)).cloned().collect();
            tags.extend(new);
            properties.extend(note.properties.clone());
            *description = note.description.clone().or(description.take());
        }
    }
}
