//! Java's semantics: deserializing data into its declared class, overloads, and functional
//! interfaces.

use std::rc::Rc;

use crate::flow::interpreter::Interpreter;
use crate::flow::interpreter::arguments::Arguments;
use crate::flow::interpreter::class::RuntimeClass;
use crate::flow::interpreter::heap::ObjectRef;
use crate::flow::interpreter::serialize::SerdeContext;
use crate::flow::interpreter::types::type_arguments_of;
use crate::flow::interpreter::value::{Atom, Closure, Value};
use crate::flow::ir::{Binding, ParameterKind};
use crate::flow::sym::{Sym, sym};
use crate::ledger;

/// If more classes than this have a method, its name is not used to guess the receiver's class.
const MAX_CANDIDATES: usize = 12;

fn is_tracked(atom: &Atom) -> bool {
    matches!(atom, Atom::Tracked(_))
}

/// Whether the function accepts this many arguments.
fn accepts_arity(closure: &Closure, count: usize) -> bool {
    let parameters = &closure.function.parameters;
    let needed = parameters
        .iter()
        .filter(|one| one.kind == ParameterKind::Positional && one.default.is_none())
        .count();
    count == needed || count > needed && (parameters.len() > needed || closure.model_name.is_some())
}

impl Interpreter {
    /// Turns tracked data into a nullable instance of the declared type, and passes the type
    /// arguments to modelled objects.
    pub fn deserialize_as(&mut self, value: &Value, declared: &Value) -> Value {
        let data = value.filter(is_tracked);
        let mut made = Value::Nothing;
        if !data.is_nothing() {
            let naming = self.modelled_member(&self.libraries.builtins.clone(), sym!("_fields"));
            made = self.deserialize(declared, &data, &mut SerdeContext::new(naming));
            if made.objects().next().is_some() {
                made.join(&Value::NULL);
            }
        }
        let arguments = type_arguments_of(declared);
        for own in value.filter(|atom| !is_tracked(atom)).atoms().iter().cloned().map(Value::from) {
            let typed = (!arguments.is_empty())
                .then(|| self.call_hook(&own, sym!("__typed__"), &arguments))
                .flatten();
            made.join(&typed.unwrap_or(own));
        }
        made
    }

    /// Runs the initialisers of the fields of an instance that no constructor has made.
    pub fn run_field_initializers(&mut self, object: &ObjectRef) {
        for class in object.class.ancestors().collect::<Vec<_>>().into_iter().rev() {
            if let Some(defined) = &class.definition {
                self.call(
                    &defined.members.get(sym!("__initialise__")),
                    Arguments::of(vec![object.clone().into()]),
                );
            }
        }
    }

    /// The classes with fields that have all these methods.
    fn classes_with_methods(&mut self, methods: &[Sym]) -> Vec<Rc<RuntimeClass>> {
        let has = |class: &Rc<RuntimeClass>, name: Sym| {
            class.ancestors().any(|owner| {
                owner.definition.as_ref().is_some_and(|own| !own.members.get(name).is_nothing())
            })
        };
        self.spend_fuel(self.classes.all.len() / 16);
        let mut all: Vec<_> = self
            .classes
            .all
            .iter()
            .filter(|class| methods.iter().all(|&name| has(class, name)))
            .cloned()
            .collect();
        all.retain(|class| !self.fields(class).is_empty());
        all
    }

    /// Converts untyped data to an instance of the class that has these methods, if only one does.
    pub fn infer_class_from_methods(
        &mut self,
        value: &Value,
        methods: impl Iterator<Item = Sym>,
    ) -> Value {
        let data = value.filter(is_tracked);
        let any = self.libraries.any.clone();
        let methods: Vec<_> = methods
            .filter(|&name| !data.is_nothing() && self.find_member(&any, name).is_none())
            .collect();
        if methods.is_empty() {
            return value.clone();
        }
        let made = match &self.classes_with_methods(&methods)[..] {
            [only] => self.deserialize_as(&data, &only.clone().into()),
            // The effect of a setter on it cannot be tracked.
            _ if methods.iter().any(|name| name.starts_with("set")) => {
                self.capped_copy(&data, ledger::Class::Inferred)
            }
            _ => data,
        };
        made.union(value.filter(|atom| !is_tracked(atom)))
    }

    /// Calls a method on data of unknown class, by trying each class that has the method. `None` if
    /// none applies.
    pub fn call_on_untyped_data(
        &mut self,
        atom: &Atom,
        name: Sym,
        arguments: &Arguments,
    ) -> Option<Value> {
        let Atom::Tracked(tracked) = atom else { return None };
        if !arguments.positional.is_empty() {
            return None;
        }
        let classes = self.classes_with_methods(&[name]);
        if (1..=MAX_CANDIDATES).contains(&classes.len()) {
            let call = |class: Rc<RuntimeClass>| {
                // A guessed class must not be recorded as the data's schema.
                let was = std::mem::replace(&mut self.is_speculating, true);
                let instance = self.deserialize_as(&atom.clone().into(), &class.into());
                self.is_speculating = was;
                self.call_method(
                    &instance.filter(|atom| !is_tracked(atom)),
                    name,
                    Arguments::default(),
                )
            };
            let results: Vec<_> = classes.into_iter().map(call).collect();
            let spots = |it: &mut Self, value: &Value| {
                it.leaves(value, crate::flow::interpreter::leaves::UseKind::Contents)
                    .into_iter()
                    .map(|(_, tracked)| tracked.access_path)
                    .collect::<Vec<_>>()
            };
            let first = spots(self, &results[0]);
            let do_agree = results.iter().all(|other| spots(self, other) == first);
            let all: Value =
                if do_agree { results[0].clone() } else { results.into_iter().collect() };
            return Some(if do_agree {
                all
            } else {
                self.capped_copy(&all, ledger::Class::Inferred)
            });
        }
        let rest = name
            .strip_prefix("get")
            .or(name.strip_prefix("is"))
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))?;
        let member = self.tracked_member(
            tracked,
            Sym::new(&format!("{}{}", rest[..1].to_lowercase(), &rest[1..])),
        );
        Some(self.capped_copy(&member, ledger::Class::Inferred))
    }

    /// Selects the overloads that best match the arguments. If several tie, the arguments are
    /// capped at `inferred`.
    pub fn resolve_java_overloads(
        &mut self,
        functions: &Value,
        has_receiver: bool,
        arguments: &mut Arguments,
    ) -> Value {
        let mut fitting = Vec::new();
        for atom in functions.atoms() {
            let Atom::Function(closure) = atom else { return functions.clone() };
            let skipped = usize::from(has_receiver && closure.model_name.is_none());
            if accepts_arity(closure, arguments.positional.len() + skipped) {
                fitting.push((self.count_mismatches(closure, skipped, arguments), closure.clone()));
            }
        }
        let best = fitting.iter().map(|(misfits, _)| *misfits).min();
        fitting.retain(|(misfits, _)| Some(*misfits) == best);
        let is_overloaded = |pair: &[(_, Rc<Closure>)]| {
            pair[0].1.function.name.is_some() && pair[0].1.scope.id() == pair[1].1.scope.id()
        };
        if fitting.windows(2).any(is_overloaded) {
            arguments.positional = arguments
                .positional
                .iter()
                .map(|one| self.capped_copy(one, ledger::Class::Inferred))
                .collect();
        }
        fitting
            .into_iter()
            .map(|(_, closure)| Atom::Function(closure))
            .collect::<Value>()
            .or_unknown()
    }

    /// The number of arguments that cannot match their parameter's type, and whether the function
    /// is variadic.
    fn count_mismatches(
        &mut self,
        closure: &Closure,
        skipped: usize,
        arguments: &Arguments,
    ) -> (usize, bool) {
        let parameters = closure.function.parameters.iter().skip(skipped);
        let is_misfit = |(parameter, given): &(&crate::flow::ir::Parameter, &Value)| {
            let Some(declared) = &parameter.declared_type else { return false };
            let classes = self.declared_type(closure, declared);
            let wanted = self.classes_of(&classes).pop();
            let is_own = wanted.as_ref().is_some_and(|class| class.definition.is_some());
            let is_other = |atom: &Atom| match atom {
                Atom::Object(one) if is_own => {
                    wanted.as_ref().is_some_and(|class| !one.class.is_subclass_of(class))
                }
                Atom::Object(one) => {
                    one.class.definition.is_some()
                        && wanted
                            .as_ref()
                            .is_none_or(|class| class.is_known && !one.class.is_subclass_of(class))
                }
                Atom::Str(..) | Atom::Concat(_) | Atom::Int(_) | Atom::Bool(_) => is_own,
                _ => false,
            };
            !given.without_null_or_err().is_nothing()
                && given.without_null_or_err().atoms().iter().all(is_other)
        };
        let is_open =
            closure.function.parameters.iter().any(|one| one.kind == ParameterKind::VarArgs);
        (parameters.zip(&arguments.positional).filter(is_misfit).count(), is_open)
    }

    /// The function that calling a value runs: for an instance, the method of its functional
    /// interface.
    pub fn functional_method(&mut self, value: &Value) -> Value {
        let one = |atom: &Atom| {
            let Atom::Object(object) = atom else { return atom.clone().into() };
            let members = object.class.ancestors().flat_map(|class| {
                class.definition.as_ref().map(|own| own.members.cells()).unwrap_or_default()
            });
            let name = members.into_iter().find_map(|(key, _)| match key {
                crate::flow::interpreter::heap::CellKey::Name(name)
                    if self.models.list_contains("functional-methods", &name) =>
                {
                    Some(name)
                }
                _ => None,
            });
            name.map_or(Value::UNKNOWN, |name| self.bound_method(atom, name))
        };
        value.atoms().iter().map(one).collect()
    }

    fn bound_method(&mut self, atom: &Atom, name: Sym) -> Value {
        self.find_method(atom, name)
            .map_or(Value::UNKNOWN, |(member, receiver)| self.bind_member(member, &receiver, true))
    }

    /// `holder::name`. `on_first` calls that method on its first argument.
    pub fn method_reference(&mut self, holder: &Value, name: Sym, on_first: &Value) -> Value {
        let one = |atom: &Atom| match atom {
            Atom::Class(class) if class.definition.is_some() => match self.find_member(class, name)
            {
                // A generated method has no declared receiver type, so it is called through
                // `on_first`.
                Some(member)
                    if member.binding == Binding::Static
                        || member.value.any(is_source_function) =>
                {
                    member.value
                }
                _ => on_first.clone(),
            },
            Atom::Class(class) => match self.modelled_member(class, name) {
                own if self.models.list_contains("static-methods", &name) && !own.is_nothing() => {
                    own
                }
                _ if self.models.list_contains("static-methods", &name) => {
                    self.member_or_subpath(class, name)
                }
                _ => on_first.clone(),
            },
            Atom::Null => Value::Nothing,
            Atom::Object(object) if object.class.definition.is_some() => {
                self.bound_method(atom, name)
            }
            Atom::Super(_) => self.bound_method(atom, name),
            _ => Atom::BoundMethod(Rc::new((on_first.clone(), atom.clone().into()))).into(),
        };
        holder.atoms().iter().map(one).collect()
    }

    /// Whether a function accepts this many arguments. An unknown function accepts any number.
    pub fn accepts_argument_count(&mut self, function: &Value, count: usize) -> bool {
        function.atoms().iter().any(|atom| match atom {
            Atom::Function(closure) => accepts_arity(closure, count),
            Atom::BoundMethod(parts) => self.accepts_argument_count(&parts.0, count + 1),
            Atom::Class(class) if class.definition.is_some() => self
                .find_member(class, sym!("__init__"))
                .is_some_and(|own| self.accepts_argument_count(&own.value, count + 1)),
            _ => true,
        })
    }
}

fn is_source_function(atom: &Atom) -> bool {
    matches!(atom, Atom::Function(closure) if closure.function.at.is_in_source() && closure.function.body.is_some())
}
