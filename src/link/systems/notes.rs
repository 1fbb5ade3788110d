//! Applies the owners, tags and descriptions in `fieldtrace.toml`, which override other sources.

use super::graph::Graph;
use crate::ledger::Text;
use crate::ledger::policy::Annotation;

pub fn add(graph: &mut Graph, notes: &[Annotation]) {
    for note in notes {
        for end in note.targets(graph.datasets) {
            let Some(node) = graph.index_of(&end.dataset) else { continue };
            graph.save_original(node);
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
