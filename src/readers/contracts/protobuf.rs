//! Reads Protocol Buffers schemas. A message may be defined in any file.

use std::collections::BTreeMap;

use heck::ToUpperCamelCase;
use prost_types::field_descriptor_proto::Label;
use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, UninterpretedOption,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Collected;
use super::builder::{ContractBuilder, dotted};
use super::metadata::Metadata;
use super::validity;
use crate::flow::{Cardinality, GeneratedClass, GeneratedField};
use crate::ledger::schema::{self, MessageField, Schema};
use crate::ledger::{Contract, Field, Gap, GapCode, Position, Text};
use crate::text::Source;
use crate::text::path;

/// Descriptor field numbers, which make up the paths in `SourceCodeInfo`.
const MESSAGES: i32 = 4;
const FIELDS: i32 = 2;
const NESTED: i32 = 3;

struct File<'a> {
    source: &'a Source,
    descriptor: FileDescriptorProto,
    /// The position and comment of each element, by its `SourceCodeInfo` path.
    locations: FxHashMap<Vec<i32>, (Position, Option<Text>)>,
}

#[derive(Clone)]
struct Message<'a> {
    file: &'a File<'a>,
    full_name: String,
    descriptor: &'a DescriptorProto,
    source_path: Vec<i32>,
}

#[derive(Default)]
struct Types<'a> {
    messages: BTreeMap<String, Vec<Message<'a>>>,
    enums: FxHashMap<String, Vec<Text>>,
}

/// Reads the contracts, and returns the classes that are generated from the messages.
pub fn read(sources: &[&Source], found: &mut Collected) -> Vec<GeneratedClass> {
    let mut files = Vec::new();
    for source in sources {
        match parse(source) {
            Ok(file) => files.push(file),
            Err(gap) => found.gaps.push(*gap),
        }
    }
    let (mut types, mut tops) = (Types::default(), Vec::new());
    for file in &files {
        types.add_enums(file.descriptor.package(), &file.descriptor.enum_type);
        for (descriptor, index) in file.descriptor.message_type.iter().zip(0..) {
            let message = Message {
                file,
                full_name: dotted(file.descriptor.package(), descriptor.name()),
                descriptor,
                source_path: vec![MESSAGES, index],
            };
            tops.push(message.clone());
            types.add(message);
        }
    }
    found.gaps.extend(types.messages.values().flatten().filter_map(Message::clash));
    for message in &tops {
        let (at, comment) = message.file.location(&message.source_path);
        let mut shape =
            ContractBuilder::new(Contract::new("protobuf", &*message.full_name, at.clone()));
        let options =
            message.descriptor.options.iter().flat_map(|options| &options.uninterpreted_option);
        option_metadata(options, comment, &at).apply_to(&mut shape.contract);
        types.expand(message, "", &mut shape);
        shape.contract.schema = Some(types.schema(message));
        shape.finish(found);
    }
    types.messages.values().flatten().map(|message| types.generated_class(message)).collect()
}

fn parse(source: &Source) -> Result<File<'_>, Box<Gap>> {
    if crate::limits::nests_too_deeply(source.text.bytes().filter(|byte| b"{}".contains(byte))) {
        let at = Position::start_of(&source.path);
        return Err(
            Gap::new(GapCode::Limit, at, "the schema nests too deeply", "flatten it").into()
        );
    }
    // The parser lacks editions, whose fields are written as those of proto3 are.
    let line = |line: &'_ str| {
        if line.trim_start().starts_with("edition") && line.contains('"') {
            "syntax = \"proto3\";\n".to_owned()
        } else {
            line.to_owned()
        }
    };
    let text: String = source.text.split_inclusive('\n').map(line).collect();
    let descriptor = protox_parse::parse(&source.path, &text).map_err(|error| {
        let at = source.position(error.span().map_or(0, |span| span.start));
        Gap::new(GapCode::Parse, at, "not valid Protobuf", "correct the schema")
    })?;
    let place = |one: &prost_types::source_code_info::Location| {
        let (line, column) = (*one.span.first()? as u32 + 1, *one.span.get(1)? as u32 + 1);
        let comment = one
            .leading_comments
            .as_ref()
            .or(one.trailing_comments.as_ref())
            .map(|text| text.trim().into());
        Some((one.path.clone(), (Position { file: source.path.clone(), line, column }, comment)))
    };
    let places = descriptor
        .source_code_info
        .iter()
        .flat_map(|info| &info.location)
        .filter_map(place)
        .collect();
    Ok(File { source, descriptor, locations: places })
}

/// `[(acme.pii) = true]`, and `[(confluent.field_meta) = { tags: ["PII"] }]`.
fn option_metadata<'a>(
    options: impl Iterator<Item = &'a UninterpretedOption>,
    comment: Option<Text>,
    at: &Position,
) -> Metadata {
    let mut notes = Metadata { description: comment, ..Metadata::default() };
    for option in options {
        let key = option.name.last().map_or("", |part| &part.name_part);
        let text = option.string_value.as_deref().map(String::from_utf8_lossy);
        if let Some(text) = text.as_deref().or(option.identifier_value.as_deref()) {
            notes.add_entry(key, &text.into(), at);
        }
        let mut key = "";
        for (index, part) in option.aggregate_value().split('"').enumerate() {
            match part.rsplit_once(':') {
                _ if index % 2 == 1 => notes.add_entry(key, &part.into(), at),
                Some((before, _)) => {
                    key = before.trim_end().rsplit([' ', ',', '{']).next().unwrap_or_default()
                }
                None => {}
            }
        }
    }
    notes
}

impl File<'_> {
    fn location(&self, place: &[i32]) -> (Position, Option<Text>) {
        self.locations.get(place).cloned().unwrap_or((Position::start_of(&self.source.path), None))
    }

    fn option(&self, name: &str) -> Option<String> {
        let mut options =
            self.descriptor.options.iter().flat_map(|options| &options.uninterpreted_option);
        let option = options
            .find(|option| option.name.first().is_some_and(|part| part.name_part == name))?;
        option
            .identifier_value
            .clone()
            .or(Some(String::from_utf8_lossy(option.string_value()).into()))
    }

    /// The Java class of a message, by its full name.
    fn java_class(&self, full: &str) -> String {
        let own =
            full.strip_prefix(self.descriptor.package()).unwrap_or(full).trim_start_matches('.');
        let package = self.option("java_package").unwrap_or(self.descriptor.package().into());
        if self.option("java_multiple_files").as_deref() == Some("true") {
            return dotted(&package, own);
        }
        let stem = path::name(&self.source.path).trim_end_matches(".proto").to_upper_camel_case();
        let is_taken = self.descriptor.message_type.iter().any(|message| message.name() == stem);
        let outer = self.option("java_outer_classname").unwrap_or(if is_taken {
            stem + "OuterClass"
        } else {
            stem
        });
        dotted(&package, &dotted(&outer, own))
    }
}

/// The full names that a type's name may mean in a message, innermost first.
fn candidate_names(name: &str, message: &str) -> Vec<String> {
    let scopes = [message]
        .into_iter()
        .chain(message.rmatch_indices('.').map(|(at, _)| &message[..at]))
        .chain([""]);
    name.strip_prefix('.')
        .map_or_else(|| scopes.map(|scope| dotted(scope, name)).collect(), |full| vec![full.into()])
}

impl<'a> Types<'a> {
    fn add_enums(&mut self, holder: &str, all: &[prost_types::EnumDescriptorProto]) {
        for one in all {
            self.enums.insert(
                dotted(holder, one.name()),
                one.value.iter().map(|value| value.name().into()).collect(),
            );
        }
    }

    fn add(&mut self, message: Message<'a>) {
        self.add_enums(&message.full_name, &message.descriptor.enum_type);
        for (descriptor, index) in message.descriptor.nested_type.iter().zip(0..) {
            let place = [&message.source_path[..], &[NESTED, index]].concat();
            self.add(Message {
                file: message.file,
                full_name: dotted(&message.full_name, descriptor.name()),
                descriptor,
                source_path: place,
            });
        }
        self.messages.entry(message.full_name.clone()).or_default().push(message);
    }

    fn message_of(&self, field: &FieldDescriptorProto, within: &Message) -> Option<&Message<'a>> {
        let all = candidate_names(field.type_name.as_ref()?, &within.full_name)
            .iter()
            .find_map(|full| self.messages.get(full))?;
        let near = |other: &&Message| {
            let (own, path) = (&within.file.source.path, &other.file.source.path);
            let is_import = |import: &String| {
                path.strip_suffix(import).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
            };
            let is_imported = within.file.descriptor.dependency.iter().any(is_import);
            (own == path, is_imported, path::shared_depth(path, own))
        };
        all.iter().max_by_key(near)
    }

    /// Like `message_of`, but for a map it is the message of the values.
    fn held_message(&self, field: &FieldDescriptorProto, within: &Message) -> Option<&Message<'a>> {
        match self.message_of(field, within)? {
            entry if entry.is_map() => self.message_of(entry.descriptor.field.last()?, entry),
            message => Some(message),
        }
    }

    fn expand(&self, message: &Message, holder: &str, shape: &mut ContractBuilder) {
        shape.expand_type(&message.file.location(&message.source_path).0, holder, |shape| {
            for (field, index) in message.descriptor.field.iter().zip(0..) {
                self.add_field(
                    field,
                    message,
                    message.file.location(&[&message.source_path[..], &[FIELDS, index]].concat()),
                    holder,
                    shape,
                );
            }
        });
    }

    fn add_field(
        &self,
        field: &FieldDescriptorProto,
        within: &Message,
        (at, comment): (Position, Option<Text>),
        holder: &str,
        shape: &mut ContractBuilder,
    ) {
        let (path, inner) = (dotted(holder, field.name()), self.message_of(field, within));
        let values = field.type_name.as_ref().and_then(|name| {
            candidate_names(name, &within.full_name).iter().find_map(|full| self.enums.get(full))
        });
        let options = field.options.iter().flat_map(|options| &options.uninterpreted_option);
        let (mut described, source) = option_metadata(options, comment, &at).into_field(&path, &at);
        described.properties.insert("number".into(), field.number().to_string().into());
        let name = field
            .type_name
            .clone()
            .unwrap_or(field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase());
        let data_type = match (inner.is_some_and(Message::is_map), field.label()) {
            (true, _) => "map".into(),
            (_, Label::Repeated) => format!("array<{name}>").into(),
            _ => name.as_str().into(),
        };
        let is_old = within.file.descriptor.syntax() != "proto3";
        let may_be_unset = field.oneof_index.is_some()
            || field.label() == Label::Optional
                && (is_old || field.type_name.is_some() && values.is_none());
        shape.add(
            Field {
                data_type: Some(data_type),
                nullable: Some(may_be_unset),
                values: values.cloned().unwrap_or_default(),
                ..described
            },
            source,
        );
        match inner {
            Some(inner) if !inner.is_map() => self.expand(inner, &path, shape),
            None if field.type_name.is_some()
                && values.is_none()
                && !name.trim_start_matches('.').starts_with("google.") =>
            {
                shape.report_missing(&name, &at)
            }
            _ => {}
        }
    }

    fn schema(&self, top: &Message) -> Schema {
        let nested = self
            .messages
            .range(top.full_name.clone()..)
            .take_while(|(full, _)| full.starts_with(&top.full_name));
        let own = nested.flat_map(|(_, all)| all).filter(|one| {
            std::ptr::eq(one.file, top.file)
                && one.source_path.starts_with(&top.source_path)
                && !one.is_map()
        });
        let message = |one: &Message| {
            let field = |(field, index): (&FieldDescriptorProto, i32)| MessageField {
                name: field.name().into(),
                number: field.number(),
                holds: self.type_name(field, one).into(),
                is_repeated: field.label() == Label::Repeated,
                is_required: field.label() == Label::Required,
                oneof: field.oneof_index.filter(|_| !field.proto3_optional()).and_then(|index| {
                    Some(one.descriptor.oneof_decl.get(index as usize)?.name().into())
                }),
                defined_in: self.held_message(field, one).map(|held| held.file.source.path.clone()),
                at: one.file.location(&[&one.source_path[..], &[FIELDS, index]].concat()).0,
            };
            let fields = one.descriptor.field.iter().zip(0..).map(field).collect();
            schema::Message {
                name: one.relative_name().into(),
                package: one.file.descriptor.package().into(),
                fields,
            }
        };
        Schema::Protobuf(own.map(message).collect())
    }

    fn type_name(&self, field: &FieldDescriptorProto, within: &Message) -> String {
        match (self.message_of(field, within), &field.type_name) {
            (Some(entry), _) if entry.is_map() && !within.is_map() => {
                let parts: Vec<_> =
                    entry.descriptor.field.iter().map(|part| self.type_name(part, entry)).collect();
                format!("map<{}>", parts.join(", "))
            }
            (Some(message), _) => message.relative_name().into(),
            (_, Some(name))
                if candidate_names(name, &within.full_name)
                    .iter()
                    .any(|full| self.enums.contains_key(full)) =>
            {
                "enum".into()
            }
            (_, Some(name)) => name.rsplit('.').next().unwrap_or_default().into(),
            _ => field.r#type().as_str_name().trim_start_matches("TYPE_").to_lowercase(),
        }
    }

    fn generated_class(&self, message: &Message) -> GeneratedClass {
        let field = |field: &FieldDescriptorProto| {
            let inner = self.message_of(field, message);
            let holding = match field.label() {
                _ if inner.is_some_and(Message::is_map) => Cardinality::Map,
                Label::Repeated => Cardinality::List,
                _ => Cardinality::One,
            };
            let class = inner
                .filter(|inner| !inner.is_map())
                .map(|inner| inner.file.java_class(&inner.full_name));
            GeneratedField { name: field.name().into(), class, cardinality: holding }
        };
        let (class, file) =
            (message.file.java_class(&message.full_name), message.file.source.path.clone());
        GeneratedClass {
            class,
            schema: message.full_name.clone(),
            file,
            fields: message.descriptor.field.iter().map(field).collect(),
        }
    }
}

impl Message<'_> {
    /// The message's name without its package.
    fn relative_name(&self) -> &str {
        self.full_name[self.file.descriptor.package().len()..].trim_start_matches('.')
    }

    /// A gap for a field whose name or number is taken, which the parser lets pass and `protoc` does not.
    fn clash(&self) -> Option<Gap> {
        let DescriptorProto { field: fields, reserved_range, reserved_name, .. } = self.descriptor;
        let (mut names, mut numbers) = (FxHashSet::default(), FxHashSet::default());
        names.extend(reserved_name.iter().map(String::as_str));
        let (_, index) = fields.iter().zip(0..).find(|(field, _)| {
            let number = field.number();
            !names.insert(field.name())
                || !numbers.insert(number)
                || reserved_range.iter().any(|range| (range.start()..range.end()).contains(&number))
        })?;
        let (at, _) = self.file.location(&[&self.source_path[..], &[FIELDS, index]].concat());
        Some(validity::gap("Protobuf", "a field's name or number is taken", &at))
    }

    fn is_map(&self) -> bool {
        let is_set = |option: &UninterpretedOption| {
            option.name.iter().any(|part| part.name_part == "map_entry")
        };
        self.descriptor.options.as_ref().is_some_and(|options| {
            options.map_entry() || options.uninterpreted_option.iter().any(is_set)
        })
    }
}
