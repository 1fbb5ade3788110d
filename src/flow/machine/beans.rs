//! Java's semantics: deserializing data into its declared class, overloads, and functional
//! interfaces.

use std::rc::Rc;

use super::Machine;
use super::arguments::Arguments;
use super::class::Class;
use super::heap::Obj;
use super::shape::Shaping;
use super::types::arguments_of;
use super::value::{Atom, Closure, Value};
use crate::flow::ir::{Binding, Takes};
use crate::flow::sym::{Sym, sym};
use crate::ledger;

/// If more classes than this have a method, its name is not used to guess the receiver's class.
const MOST_CANDIDATES: usize = 12;

fn is_trace(atom: &Atom) -> bool {
    matches!(atom, Atom::Trace(_))
}

/// Whether the function accepts this many arguments.
fn takes(closure: &Closure, count: usize) -> bool {
    let parameters = &closure.function.parameters;
    let needed =
        parameters.iter().filter(|one| one.takes == Takes::One && one.default.is_none()).count();
    count == needed || count > needed && (parameters.len() > needed || closure.called.is_some())
}

impl Machine {
    /// Turns tracked data into a nullable instance of the declared type, and passes the type
    /// arguments to modelled objects.
    pub(super) fn read_into(&mut self, value: &Value, declared: &Value) -> Value {
        let data = value.only(is_trace);
        let mut made = Value::Nothing;
        if !data.is_nothing() {
            let naming = self.known_member(&self.libraries.builtins.clone(), sym!("_fields"));
            made = self.build(declared, &data, &mut Shaping::by(naming));
            if made.objects().next().is_some() {
                made.join(&Value::NULL);
            }
        }
        let arguments = arguments_of(declared);
        for own in value.only(|atom| !is_trace(atom)).atoms().iter().cloned().map(Value::from) {
            let typed = (!arguments.is_empty())
                .then(|| self.hook(&own, sym!("__typed__"), arguments.clone()))
                .flatten();
            made.join(&typed.unwrap_or(own));
        }
        made
    }

    /// Runs the initialisers of the fields of an instance that no constructor has made.
    pub(super) fn initialise(&mut self, object: &Obj) {
        for class in object.class.lineage().collect::<Vec<_>>().into_iter().rev() {
            if let Some(defined) = &class.defined {
                self.call(
                    &defined.members.get(sym!("__initialise__")),
                    Arguments::of(vec![object.clone().into()]),
                );
            }
        }
    }

    /// The classes with fields that have all these methods.
    fn classes_with(&mut self, methods: &[Sym]) -> Vec<Rc<Class>> {
        let has = |class: &Rc<Class>, name: Sym| {
            class.lineage().any(|owner| {
                owner.defined.as_ref().is_some_and(|own| !own.members.get(name).is_nothing())
            })
        };
        self.spend(self.classes.all.len() / 16);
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
    pub(super) fn by_use(&mut self, value: &Value, methods: impl Iterator<Item = Sym>) -> Value {
        let data = value.only(is_trace);
        let any = self.libraries.any.clone();
        let methods: Vec<_> =
            methods.filter(|&name| !data.is_nothing() && self.find(&any, name).is_none()).collect();
        if methods.is_empty() {
            return value.clone();
        }
        let made = match &self.classes_with(&methods)[..] {
            [only] => self.read_into(&data, &only.clone().into()),
            // The effect of a setter on it cannot be tracked.
            _ if methods.iter().any(|name| name.starts_with("set")) => {
                self.weakened(&data, ledger::Class::Inferred)
            }
            _ => data,
        };
        made.or(value.only(|atom| !is_trace(atom)))
    }

    /// Calls a method on data of unknown class, by trying each class that has the method. `None` if
    /// none applies.
    pub(super) fn call_on_data(
        &mut self,
        atom: &Atom,
        name: Sym,
        arguments: &Arguments,
    ) -> Option<Value> {
        let Atom::Trace(trace) = atom else { return None };
        if !arguments.positional.is_empty() {
            return None;
        }
        let classes = self.classes_with(&[name]);
        if (1..=MOST_CANDIDATES).contains(&classes.len()) {
            let call = |class: Rc<Class>| {
                // A guessed class must not be recorded as the data's schema.
                let was = std::mem::replace(&mut self.is_guessing, true);
                let instance = self.read_into(&atom.clone().into(), &class.into());
                self.is_guessing = was;
                self.call_method(&instance.only(|atom| !is_trace(atom)), name, Arguments::default())
            };
            let results: Vec<_> = classes.into_iter().map(call).collect();
            let spots = |it: &mut Self, value: &Value| {
                it.leaves(value, super::leaves::Sight::Held)
                    .into_iter()
                    .map(|(_, trace)| trace.spot)
                    .collect::<Vec<_>>()
            };
            let first = spots(self, &results[0]);
            let do_agree = results.iter().all(|other| spots(self, other) == first);
            let all: Value =
                if do_agree { results[0].clone() } else { results.into_iter().collect() };
            return Some(if do_agree { all } else { self.weakened(&all, ledger::Class::Inferred) });
        }
        let rest = name
            .strip_prefix("get")
            .or(name.strip_prefix("is"))
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))?;
        let member =
            self.take(trace, Sym::new(&format!("{}{}", rest[..1].to_lowercase(), &rest[1..])));
        Some(self.weakened(&member, ledger::Class::Inferred))
    }

    /// Selects the overloads that best match the arguments. If several tie, the arguments are
    /// capped at `inferred`.
    pub(super) fn overloads_by_parameters(
        &mut self,
        functions: &Value,
        has_receiver: bool,
        arguments: &mut Arguments,
    ) -> Value {
        let mut fitting = Vec::new();
        for atom in functions.atoms() {
            let Atom::Function(closure) = atom else { return functions.clone() };
            let skipped = usize::from(has_receiver && closure.called.is_none());
            if takes(closure, arguments.positional.len() + skipped) {
                fitting.push((self.misfits(closure, skipped, arguments), closure.clone()));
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
                .map(|one| self.weakened(one, ledger::Class::Inferred))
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
    fn misfits(
        &mut self,
        closure: &Closure,
        skipped: usize,
        arguments: &Arguments,
    ) -> (usize, bool) {
        let parameters = closure.function.parameters.iter().skip(skipped);
        let is_misfit = |(parameter, given): &(&crate::flow::ir::Parameter, &Value)| {
            let Some(declared) = &parameter.declared else { return false };
            let classes = self.declared(closure, declared);
            let wanted = self.classes_of(&classes).pop();
            let is_own = wanted.as_ref().is_some_and(|class| class.defined.is_some());
            let is_other = |atom: &Atom| match atom {
                Atom::Object(one) if is_own => {
                    wanted.as_ref().is_some_and(|class| !one.class.is(class))
                }
                Atom::Object(one) => {
                    one.class.defined.is_some()
                        && wanted
                            .as_ref()
                            .is_none_or(|class| class.is_known && !one.class.is(class))
                }
                Atom::Str(..) | Atom::Text(_) | Atom::Int(_) | Atom::Bool(_) => is_own,
                _ => false,
            };
            !given.present().is_nothing() && given.present().atoms().iter().all(is_other)
        };
        let is_open = closure.function.parameters.iter().any(|one| one.takes == Takes::Rest);
        (parameters.zip(&arguments.positional).filter(is_misfit).count(), is_open)
    }

    /// The function that calling a value runs: for an instance, the method of its functional
    /// interface.
    pub(super) fn function_of(&mut self, value: &Value) -> Value {
        let one = |atom: &Atom| {
            let Atom::Object(object) = atom else { return atom.clone().into() };
            let members = object.class.lineage().flat_map(|class| {
                class.defined.as_ref().map(|own| own.members.cells()).unwrap_or_default()
            });
            let name = members.into_iter().find_map(|(key, _)| match key {
                super::heap::Key::Name(name) if self.models.lists("functional-methods", &name) => {
                    Some(name)
                }
                _ => None,
            });
            name.map_or(Value::UNKNOWN, |name| self.bound_method(atom, name))
        };
        value.atoms().iter().map(one).collect()
    }

    fn bound_method(&mut self, atom: &Atom, name: Sym) -> Value {
        self.method(atom, name)
            .map_or(Value::UNKNOWN, |(member, receiver)| self.bound(member, &receiver, true))
    }

    /// `holder::name`. `on_first` calls that method on its first argument.
    pub(super) fn reference(&mut self, holder: &Value, name: Sym, on_first: &Value) -> Value {
        let one = |atom: &Atom| match atom {
            Atom::Class(class) if class.defined.is_some() => match self.find(class, name) {
                // A generated method has no declared receiver type, so it is called through
                // `on_first`.
                Some(member)
                    if member.binding == Binding::Static || member.value.has(is_written) =>
                {
                    member.value
                }
                _ => on_first.clone(),
            },
            Atom::Class(class) => match self.known_member(class, name) {
                own if self.models.lists("static-methods", &name) && !own.is_nothing() => own,
                _ if self.models.lists("static-methods", &name) => self.longer_name(class, name),
                _ => on_first.clone(),
            },
            Atom::Null => Value::Nothing,
            Atom::Object(object) if object.class.defined.is_some() => self.bound_method(atom, name),
            Atom::Super(_) => self.bound_method(atom, name),
            _ => Atom::Bound(Rc::new((on_first.clone(), atom.clone().into()))).into(),
        };
        holder.atoms().iter().map(one).collect()
    }

    /// Whether a function accepts this many arguments. An unknown function accepts any number.
    pub(super) fn accepts_count(&mut self, function: &Value, count: usize) -> bool {
        function.atoms().iter().any(|atom| match atom {
            Atom::Function(closure) => takes(closure, count),
            Atom::Bound(parts) => self.accepts_count(&parts.0, count + 1),
            Atom::Class(class) if class.defined.is_some() => self
                .find(class, sym!("__init__"))
                .is_some_and(|own| self.accepts_count(&own.value, count + 1)),
            _ => true,
        })
    }
}

fn is_written(atom: &Atom) -> bool {
    matches!(atom, Atom::Function(closure) if closure.function.at.is_real() && closure.function.body.is_some())
}
