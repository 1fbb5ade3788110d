//! Approximations for code that cannot be analyzed: calls into libraries without models, and values
//! that other code may reassign.

use std::rc::Rc;

use super::Interpreter;
use super::aliases::MutArgumentUpdates;
use super::arguments::Arguments;
use super::call::function_id;
use super::heap::{CellKey, ObjectRef};
use super::leaves::UseKind;
use super::missing_model::Doubt;
use super::value::{Atom, Closure, Value};
use crate::flow::findings::Source;
use crate::flow::sym::{Sym, sym};
use crate::ledger::{Class, GapCode, Transform};
use crate::limits;

impl Interpreter {
    /// Calls an unknown function, whose result may derive from any argument.
    pub fn unknown_call(
        &mut self,
        origin: Option<Sym>,
        receiver: &Value,
        arguments: &Arguments,
    ) -> Value {
        if let Some(part) = origin.and_then(|origin| self.query_part(origin, receiver, arguments)) {
            return part;
        }
        let given = arguments.all();
        // The arguments of a lookup select its result, but do not flow into it.
        let is_lookup = origin.is_some_and(|origin| {
            !origin.contains('.')
                && self.models.list_contains("finding-verbs", leading_verb(&origin))
        });
        let parts =
            if is_lookup { receiver.clone() } else { given.clone().union(receiver.clone()) };
        let mut made = self.infer_call_result(origin, &parts, arguments.is_discarded);
        made.join(&self.wrap_rows(origin, &parts));
        for atom in given.atoms() {
            let result = self.call_back(atom, arguments, &made);
            made.join(&result);
        }
        let is_function = |atom: &Atom| matches!(atom, Atom::Function(_) | Atom::BoundMethod(_));
        let is_wrapper = self.frontend.wraps_functions()
            && !arguments.is_discarded
            && made.tracked().next().is_none()
            && matches!(&arguments.positional[..], [only] if only.any(is_function));
        if let Some(origin) = origin.filter(|origin| origin.contains('.')) {
            self.hand_over(origin, &given, is_wrapper);
            if is_wrapper {
                made.join(&arguments.at(0).filter(is_function));
            }
        }
        if let Some(origin) =
            origin.filter(|&origin| self.may_store(origin, arguments.is_discarded))
        {
            // A library object that was made from a tracked value still contains it.
            let is_held = |atom: &Atom| {
                matches!(atom, Atom::Object(_))
                    || matches!(atom, Atom::Tracked(_)) && origin.contains('.')
            };
            self.report_escape(origin, &given.union(receiver.filter(is_held)));
        }
        self.mut_argument_updates =
            MutArgumentUpdates::Inferred(made.filter(|atom| matches!(atom, Atom::Tracked(_))));
        made
    }

    /// An unknown function that is given a query, or a part of one, most likely returns one. The model of the first
    /// such argument says which.
    fn query_part(
        &mut self,
        origin: Sym,
        receiver: &Value,
        arguments: &Arguments,
    ) -> Option<Value> {
        let hook = sym!("__handed_on__");
        let part = arguments.positional.iter().find(|given| {
            given.objects().any(|one| self.find_member(&one.class, hook).is_some())
        })?;
        if !receiver.is_nothing() || self.may_store(origin, arguments.is_discarded) {
            return None;
        }
        let all = self.new_list(arguments.positional.clone());
        self.call_hook(part, hook, &[all])
    }

    /// Derives the result from all inputs. With very many inputs those edges would be noise, so a
    /// gap is reported instead.
    fn infer_call_result(
        &mut self,
        origin: Option<Sym>,
        given: &Value,
        is_discarded: bool,
    ) -> Value {
        let name = origin.and_then(|origin| origin.text().rsplit('.').next()).unwrap_or_default();
        let transform = Transform::of_unknown_function(name);
        let made = self.derive(given, transform, Class::Inferred);
        if made.tracked().count() <= limits::UNMODELLED_CALL_SOURCES {
            return Value::from(Atom::Unknown(origin)).union(made);
        } else if !is_discarded {
            let call = origin.map_or("a call".into(), |origin| format!("`{origin}`"));
            let message = format!(
                "many fields are given to {call}, which cannot be followed, and its result may hold any of them"
            );
            let cause = "whole records pass through calls that have no model";
            let reads = self.sources(&made);
            self.record_gap(
                GapCode::Limit,
                message,
                cause.into(),
                &self.model_to_add(origin, Doubt::Returns),
                reads,
            );
        }
        Atom::Unknown(origin).into()
    }

    pub fn unknown_method(&mut self, receiver: &Value, name: Sym, arguments: &Arguments) -> Value {
        let origin = receiver.atoms().iter().find_map(|atom| match atom {
            Atom::Unknown(origin) => Some(*origin),
            Atom::Object(object) if object.class.definition.is_none() => {
                Some(Some(object.class.name))
            }
            Atom::Object(object) => Some(object.class.unknown_base()),
            _ => None,
        });
        let path = match origin {
            Some(Some(origin))
                if origin.contains('.')
                    && !origin.starts_with("unknown.")
                    && origin.len() < 120 =>
            {
                Some(chained_call_name(origin, name))
            }
            Some(_) => Some(name),
            None if Transform::of_unknown_function(&name) == Transform::Decrypt => Some(name),
            // A method of a string or a number stores nothing.
            None => None,
        };
        // A user's model may name a method as its gap did, by the start of its chain.
        if let Some(path) = path
            && let Some(row) = self.models.get(&path).filter(|row| row.is_user_defined)
        {
            let model = self.model_closure(&row, path, name);
            return self.call(&model, arguments.clone());
        }
        let objects = receiver.filter(|atom| matches!(atom, Atom::Object(_)));
        if let Some(made) = self.frontend.unknown_method(self, path, receiver, arguments) {
            return made;
        }
        let made = self.unknown_call(path, receiver, arguments);
        if arguments.is_discarded && self.models.list_contains("changing-methods", &name) {
            let traces = made.filter(|atom| matches!(atom, Atom::Tracked(_)));
            for object in objects.objects() {
                self.store(object, CellKey::Any, traces.clone(), false);
            }
        }
        made
    }

    fn may_store(&self, origin: Sym, is_discarded: bool) -> bool {
        let package = origin.split('.').next().unwrap_or_default();
        let name = origin.rsplit('.').next().unwrap_or_default();
        let verb = leading_verb(name);
        let is_library = origin.contains('.');
        !(is_library && self.models.list_contains("harmless", package))
            && (self.models.list_contains("storing-verbs", verb)
                || (is_library || name.ends_with('!'))
                    && is_discarded
                    && !self.models.list_contains("idle-verbs", verb)
                    && !self.models.list_contains("changing-methods", name))
    }

    fn report_escape(&mut self, origin: Sym, given: &Value) {
        let reads = self.sources(given);
        if reads.is_empty() {
            return;
        }
        let ceiling = std::mem::replace(&mut self.max_class, Class::Inferred);
        let is_stored =
            !origin.contains('.') && self.call_hook(given, sym!("__store__"), &[]).is_some();
        self.max_class = ceiling;
        if is_stored {
            return;
        }
        let message = format!(
            "a traced value is handed to `{origin}`, which cannot be followed and may store it"
        );
        let (cause, next) = self.missing_model(origin, Doubt::Stores);
        self.record_escape_gap(GapCode::Unsupported, message, cause, &next, reads);
    }

    /// Reports a gap for tracked values that are passed under names only known at run time.
    pub fn report_dynamic_names(&mut self, value: &Value) {
        let message = "traced values are passed under names that are only known at run time";
        let reads = self.sources(value);
        self.record_gap(
            GapCode::Dynamic,
            message.into(),
            message.into(),
            "name the fields in the code",
            reads,
        );
    }

    pub fn report_dynamic_condition(&mut self, value: &Value) {
        let message = "rows are selected by columns that are only known at run time";
        let reads = self.sources(value);
        if !reads.is_empty() {
            self.record_escape_gap(
                GapCode::Dynamic,
                message.into(),
                message.into(),
                "name the columns in the code",
                reads,
            );
        }
    }

    /// The places and queries that a value comes from. A row comes from its table.
    pub fn sources(&mut self, value: &Value) -> Vec<Source> {
        let tables = self.call_hook(value, sym!("__source__"), &[]).unwrap_or_default();
        let leaves = self.leaves(&value.clone().union(tables), UseKind::Contents);
        let mut sources = Vec::new();
        for source in
            leaves.iter().map(|(_, tracked)| self.access_paths.source(tracked.access_path))
        {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        sources
    }

    /// Reads a member that code elsewhere may have assigned. If it still has its initial value, the
    /// methods that assign it are run to find its possible values.
    pub fn reassigned_member(&mut self, object: &ObjectRef, name: Sym, value: Value) -> Value {
        self.shared_state.note_member_read(object);
        if !is_initial_value(&value) {
            return value;
        }
        let members = object
            .class
            .ancestors()
            .filter_map(|class| Some(class.definition.as_ref()?.members.clone()));
        let setters = self.find_setters(members.collect(), object.class.id(), name);
        let value = value
            .union(self.run_setters(&setters, Some(object), object, name))
            .union(Value::UNKNOWN);
        match self.field_type(object, name) {
            Some(declared) => self.coerce(value, &declared),
            None => value,
        }
    }

    pub fn reassigned_global(&mut self, scope: &ObjectRef, name: Sym, value: Value) -> Value {
        let value = self.force(value);
        self.shared_state.note_member_read(scope);
        if !is_initial_value(&value) || self.is_in_model() {
            return value;
        }
        let mut setters = self.find_setters(vec![scope.clone()], scope.id(), name);
        setters.retain(|setter| setter.function.assigns_globals);
        if setters.is_empty() {
            return value;
        }
        value.union(self.run_setters(&setters, None, scope, name)).union(Value::UNKNOWN)
    }

    fn find_setters(
        &mut self,
        holders: Vec<ObjectRef>,
        owner: usize,
        name: Sym,
    ) -> Vec<Rc<Closure>> {
        let find = || {
            let members = holders
                .iter()
                .flat_map(ObjectRef::cells)
                .flat_map(|(_, value)| value.atoms().to_vec());
            let closures = members.filter_map(|atom| {
                if let Atom::Function(closure) = atom { Some(closure) } else { None }
            });
            closures
                .filter(|closure| closure.function.assigned_names.contains(&name))
                .take(3)
                .collect()
        };
        if self.modules.is_loading() {
            Vec::new()
        } else {
            self.entry_points.setters.entry((owner, name)).or_insert_with(find).clone()
        }
    }

    fn run_setters(
        &mut self,
        setters: &[Rc<Closure>],
        receiver: Option<&ObjectRef>,
        holder: &ObjectRef,
        name: Sym,
    ) -> Value {
        // If a setter is already running, this read comes from inside it.
        if setters.iter().any(|setter| self.call_stack.contains(&function_id(&setter.function))) {
            return Value::Nothing;
        }
        let raised = std::mem::take(&mut self.raised);
        for setter in setters {
            if holder.get(name).objects().next().is_none() {
                self.maybe_run(|it| {
                    Ok(it.call_with_unknown_arguments(setter, receiver.cloned().map(Value::from)))
                });
            }
        }
        self.raised = raised;
        holder.get(name)
    }
}

/// Whether the value looks like an initial value, such as null, a number or an empty string.
fn is_initial_value(value: &Value) -> bool {
    value.atoms().iter().all(|atom| match atom {
        Atom::Str(text, _) => text.is_empty(),
        other => matches!(
            other,
            Atom::Null | Atom::Unknown(_) | Atom::Bool(_) | Atom::Int(_) | Atom::Float(_)
        ),
    })
}

pub fn leading_verb(name: &str) -> &str {
    let word = name.split(['_', '!']).find(|word| !word.is_empty()).unwrap_or_default();
    &word[..word.find(char::is_uppercase).filter(|&at| at > 0).unwrap_or(word.len())]
}

/// Names a chain of calls by its start and its last method.
fn chained_call_name(origin: Sym, method: Sym) -> Sym {
    let mut words = origin.rsplit('.').map(|word| word.starts_with(char::is_lowercase));
    let is_chain = [words.next(), words.next()] == [Some(true); 2] && words.next().is_some();
    let start = origin.rsplit_once('.').filter(|_| is_chain).map_or(&*origin, |(start, _)| start);
    Sym::new(&format!("{start}.{method}"))
}
