//! What a Python model says to dbt: its refs, its sources and its configuration.

use tree_sitter::{Node, Parser};

use super::node::Reference;
use crate::repo::yaml::{Data, Yaml};
use crate::repo::{File, Source};

#[derive(Default)]
pub struct Model {
    pub references: Vec<Reference>,
    pub config: Vec<(String, Yaml)>,
}

pub fn read(file: &File) -> Option<Model> {
    let source = file.read().ok()?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    let tree = parser.parse(&source.text, None)?;
    let (mut model, mut todo) = (Model::default(), vec![tree.root_node()]);
    while let Some(node) = todo.pop() {
        todo.extend(node.named_children(&mut node.walk()));
        note_call(node, &source, &mut model);
    }
    model.references.sort_by(|a, b| a.at.cmp(&b.at));
    Some(model)
}

fn note_call(call: Node, source: &Source, model: &mut Model) -> Option<()> {
    let text = |node: Node| &source.text[node.byte_range()];
    let function = text(call.child_by_field_name("function")?).strip_prefix("dbt.")?;
    let list = call.child_by_field_name("arguments")?;
    let arguments: Vec<_> = list.named_children(&mut list.walk()).collect();
    let string = |node: Node| {
        node.named_child(1).filter(|inside| inside.kind() == "string_content").map(text)
    };
    let at = source.position(call.start_byte());
    if function == "config" {
        for argument in arguments {
            let (name, value) =
                (argument.child_by_field_name("name")?, argument.child_by_field_name("value")?);
            let data = string(value)
                .map_or_else(|| Data::Plain(text(value).into()), |text| Data::Quoted(text.into()));
            if matches!(value.kind(), "string" | "true" | "false") {
                model.config.push((text(name).into(), Yaml { at: at.clone(), data }));
            }
        }
    } else if function == "ref" || function == "source" {
        let version = arguments.iter().find_map(|argument| {
            matches!(text(argument.child_by_field_name("name")?), "v" | "version").then_some(())?;
            let value = argument.child_by_field_name("value")?;
            Some(string(value).unwrap_or(text(value)).to_owned())
        });
        let arguments = arguments
            .into_iter()
            .filter(|argument| argument.kind() == "string")
            .filter_map(string)
            .map(String::from)
            .collect();
        model.references.push(Reference { function: function.into(), arguments, version, at });
    }
    Some(())
}
