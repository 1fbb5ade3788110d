//! Runs Python modules for the calls that they make of libraries, in order and with their constant
//! arguments. This is how migrations are read.
//!
//! Only the language's own helpers keep their models. Any other call of a library is recorded, and
//! its result stands for that call.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::Arguments;
use super::call::function_id;
use super::class::RuntimeClass;
use super::control::Jump;
use super::heap::{CellKey, ObjectRef};
use super::modules::RuntimeModule;
use super::text::{has_placeholders, text_with_placeholders};
use super::value::{Atom, Value};
use super::{EvalResult, Interpreter};
use crate::flow::calls::{Call, Constant, RecordedRun};
use crate::flow::ir::{self, Expr, Module, Span};
use crate::flow::sym::{Sym, sym};
use crate::flow::{File, Language, Program, ResourceFile};
use crate::limits;
use crate::text::path;

/// The packages whose models still run.
const HELPERS: &[&str] = &["contextlib", "copy", "enum", "functools", "itertools", "textwrap"];

/// One interpreter for many modules, so that what they import is read once.
pub struct Recorder(Interpreter);

pub struct Recording {
    /// Each is lowered only when one of its names is first used.
    sources: Vec<ResourceFile>,
    loaded: FxHashSet<usize>,
    /// Every call so far, with the number of values in it.
    made: Vec<(Rc<Call>, usize)>,
    /// The functions that are running.
    running: Vec<usize>,
    /// The latest call in the module that is being run.
    site: Span,
    run: RecordedRun,
    /// For each constructor that is running: its object, and what it has passed to a library's.
    constructing: Vec<(ObjectRef, Option<Arguments>)>,
}

impl Recorder {
    /// Takes all the Python files that a module may import.
    pub fn new(sources: Vec<ResourceFile>) -> Self {
        let unread = |source: &ResourceFile| File {
            path: source.path.clone(),
            module: Module::default(),
            package: 0,
        };
        let program = Program {
            language: Language::Python,
            files: sources.iter().map(unread).collect(),
            library_roots: Vec::new(),
            user_models: None,
            resources: Vec::new(),
            generated_classes: Vec::new(),
            projects: FxHashMap::default(),
            entry_model: None,
            is_thorough: false,
        };
        let mut interpreter = Interpreter::new(Arc::new(program));
        interpreter.models.load_only(HELPERS);
        interpreter.recording = Some(Box::new(Recording {
            sources,
            loaded: FxHashSet::default(),
            made: Vec::new(),
            running: Vec::new(),
            site: Span::NOWHERE,
            run: RecordedRun::default(),
            constructing: Vec::new(),
        }));
        Self(interpreter)
    }

    /// Runs the lowered code of one of the files, and then its function `entry` if it has one.
    pub fn run(&mut self, file: usize, code: &Module, entry: Option<&str>) -> RecordedRun {
        let it = &mut self.0;
        let recording = it.recording();
        recording.run =
            RecordedRun { file, is_whole: code.skipped.is_empty(), ..Default::default() };
        recording.site = Span::NOWHERE;
        recording.running.clear();
        recording.constructing.clear();
        recording.loaded.insert(file);
        let folder = path::without_extension(&recording.sources[file].path).to_owned();
        let work = AssertUnwindSafe(|| {
            let module = it.module_at(&folder);
            let has_ended = it.in_global_heap(|it| {
                it.with_scope(&module.scope, &module, |it| {
                    for statement in &code.body {
                        _ = it.with_jump_target(Jump::Return, |it| it.eval(statement));
                    }
                    let entry = entry.map(|name| it.look_up_in_scopes(Sym::new(name)));
                    if let Some(entry) = entry.filter(|entry| !entry.is_nothing()) {
                        it.call_or_record(&entry, sym!(""), Arguments::default());
                    }
                    it.spend_fuel(1)
                })
            });
            it.in_global_heap(|it| it.record_names(&module.scope) && has_ended)
        });
        let has_ended = catch_unwind(work).unwrap_or(false);
        let mut run = std::mem::take(&mut it.recording().run);
        run.is_whole &= has_ended;
        run
    }
}

/// The cell in which the result of a recorded call keeps its number.
fn call_key() -> CellKey {
    CellKey::Name(sym!("__recorded__"))
}

impl Interpreter {
    fn recording(&mut self) -> &mut Recording {
        self.recording.as_mut().expect("only a recorder's interpreter records")
    }

    /// Evaluates the expressions that mean something else in a recorded run.
    #[inline(never)]
    pub fn eval_recorded(&mut self, expr: &Expr) -> Option<EvalResult> {
        let is_own = !self.is_in_model();
        Some(match expr {
            Expr::Member(object, name, _) if is_own => {
                self.eval(object).map(|object| self.member_or_path(&object, *name))
            }
            Expr::Typed(value, _) => self.eval(value),
            // A handler runs only if the module fails.
            Expr::Try(attempt) if is_own => {
                let end = self.eval(&attempt.body).and_then(|_| self.eval(&attempt.otherwise));
                self.eval(&attempt.finally).and(end)
            }
            _ => return None,
        })
    }

    /// Whether a list or a map has anything in it. Nothing but the module can have changed it.
    pub fn recorded_truthiness(&self, object: &ObjectRef) -> Option<bool> {
        let cells = self.is_collection(object).then(|| object.cells())?;
        let is_there = |(key, value): &(CellKey, Value)| {
            matches!(key, CellKey::Name(_) | CellKey::Index(_)) && value.if_set().same_as(value)
        };
        (cells.is_empty() || cells.iter().any(is_there)).then_some(!cells.is_empty())
    }

    /// Loads an imported module. The calls that it makes are not the importer's.
    pub fn load_recorded_import(&mut self, module: &Rc<RuntimeModule>) {
        let recording = self.recording();
        let Some(file) = module.file.filter(|&file| recording.loaded.insert(file)) else { return };
        let text = (recording.sources[file].read)().unwrap_or_default();
        let calls = recording.run.calls.len();
        let mut body = Language::Python.lower(&text, file as u32, false).body;
        // Most classes are never named, and their bases and fields would load the whole application.
        for statement in &mut body {
            if let Expr::Assign(_, value) = statement
                && matches!(**value, Expr::Class(_))
            {
                **value = std::mem::take(&mut **value).lazy();
            }
        }
        let is_whole = self.recording().run.is_whole;
        self.load_module(module, Some(&body));
        let run = &mut self.recording().run;
        run.calls.truncate(calls);
        run.is_whole = is_whole;
    }

    /// A folder may have the name of a library, as `alembic/` does, and then lacks its members.
    fn member_or_path(&mut self, object: &Value, name: Sym) -> Value {
        match (self.member(object, name), object) {
            (Value::Nothing, Value::One(Atom::Module(module))) => {
                self.library_class(&format!("{}.{name}", module.name)).into()
            }
            (member, _) => member.or_unknown(),
        }
    }

    /// `None` if the call is evaluated as it is anywhere else.
    #[inline(never)]
    pub fn eval_recorded_call(&mut self, call: &ir::Call) -> Option<EvalResult> {
        match call.callee {
            Expr::Name(name) if name == sym!("super") => None,
            Expr::Member(..) if self.is_in_model() => None,
            _ => Some(self.eval_call_or_record(call)),
        }
    }

    fn eval_call_or_record(&mut self, call: &ir::Call) -> EvalResult {
        let (object, method) = match &call.callee {
            Expr::Member(object, name, _) => (&**object, Some(*name)),
            other => (other, None),
        };
        let value = self.eval(object)?;
        let arguments = self.eval_arguments(&call.arguments)?;
        self.set_location(call.at);
        let recording = self.recording();
        if call.at.file as usize == recording.run.file {
            recording.site = call.at;
        }
        if method == Some(sym!("__init__")) && self.note_base_constructor(&value, &arguments) {
            return Ok(Value::UNKNOWN);
        }
        let is_followed = |atom: &Atom| match atom {
            Atom::Object(object) => object.cell(call_key()).may_be_unset(),
            other => matches!(other, Atom::Str(..) | Atom::Concat(_) | Atom::Super(_)),
        };
        let result = match (method, &value) {
            (None, _) => {
                let name = if let Expr::Name(name) = object { *name } else { sym!("") };
                self.call_or_record(&value, name, arguments)
            }
            (Some(name), Value::One(Atom::Module(_) | Atom::Class(_))) => {
                let callee = self.member_or_path(&value, name);
                self.call_or_record(&callee, name, arguments)
            }
            // The model of `join` takes a part that may be absent to be there.
            (Some(name), _)
                if name == sym!("join")
                    && self.elements(&arguments.at(0)).iter().any(|(_, is_sure)| !is_sure) =>
            {
                Value::UNKNOWN
            }
            (Some(name), _) if value.atoms().iter().all(is_followed) => {
                self.call_method(&value, name, arguments)
            }
            (Some(name), _) => {
                let mut size = 0;
                let owner = self.constant(&value.without_null_or_err(), 0, &mut size);
                self.record_call(owner, &name, &arguments, size)
            }
        };
        Ok(result.or_unknown())
    }

    /// Runs a function, or else records the call under the name by which it is `written`.
    fn call_or_record(&mut self, callee: &Value, written: Sym, arguments: Arguments) -> Value {
        let is_code = |atom: &Atom| match atom {
            Atom::Object(object) => object.cell(call_key()).may_be_unset(),
            other => matches!(other, Atom::Function(_) | Atom::BoundMethod(_) | Atom::Primitive(_)),
        };
        match callee {
            Value::One(Atom::Class(class)) => {
                let is_plain = class.definition.is_some() && class.unknown_base().is_none();
                if is_plain || class.is_known && class.name.starts_with("builtins.") {
                    return self.call(callee, arguments);
                }
                let (owner, name) = match class.name.text().rsplit_once('.') {
                    Some((owner, name)) => (Constant::Path(owner.into()), name),
                    None => (Constant::None, class.name.text()),
                };
                let base = self.base_constructor_call(class, &arguments);
                let result = self.record_call(owner, name, &arguments, 0);
                if let Some(base) = base {
                    self.set_base_of_latest_call(&result, base);
                }
                result
            }
            Value::One(Atom::Function(closure)) if closure.function.at.is_in_source() => {
                let (id, recording) = (function_id(&closure.function), self.recording());
                // The interpreter only approximates recursion.
                if recording.running.contains(&id) || recording.running.len() > limits::HELPER_DEPTH
                {
                    recording.run.is_whole = false;
                    return Value::UNKNOWN;
                }
                recording.running.push(id);
                let result = self.call(callee, arguments);
                self.recording().running.pop();
                result
            }
            _ if callee.atoms().iter().all(is_code) || self.is_in_model() => {
                self.call(callee, arguments)
            }
            // It is one of several functions of libraries, so the name of its variable says nothing.
            _ if callee.any(|atom| matches!(atom, Atom::Class(class) if !class.is_type())) => {
                self.record_call(Constant::None, "", &arguments, 0)
            }
            _ => self.record_call(Constant::None, &written, &arguments, 0),
        }
    }

    /// Runs a class's own constructor, for the call that it makes of a library's.
    fn base_constructor_call(
        &mut self,
        class: &Rc<RuntimeClass>,
        arguments: &Arguments,
    ) -> Option<Call> {
        class.definition.as_ref()?;
        let base = class.unknown_base()?.text();
        let recording = self.recording();
        let before = (recording.run.calls.len(), recording.run.is_whole, recording.site);
        if recording.constructing.len() > limits::HELPER_DEPTH {
            return None;
        }
        let object = self.new_object(class.clone());
        self.recording().constructing.push((object.clone(), None));
        match self.find_member(class, sym!("__init__")) {
            Some(init) => {
                _ = self.call_with_receiver(
                    &init.value,
                    Some(object.clone().into()),
                    arguments.clone(),
                )
            }
            None => self.recording().constructing.last_mut()?.1 = Some(arguments.clone()),
        }
        let recording = self.recording();
        recording.run.calls.truncate(before.0);
        (recording.run.is_whole, recording.site) = (before.1, before.2);
        let given = recording.constructing.pop()?.1?;
        let set = object.cells().into_iter().filter_map(|(key, value)| match key {
            CellKey::Name(name) if !value.is_nothing() => Some((name, value)),
            _ => None,
        });
        let named = set
            .chain(given.named)
            .map(|(key, value)| (key.text().into(), self.constant(&value, 0, &mut 0)));
        Some(Call {
            named: named.collect(),
            positional: given
                .positional
                .iter()
                .map(|value| self.constant(value, 0, &mut 0))
                .collect(),
            owner: Constant::None,
            name: base.rsplit('.').next()?.into(),
            at: before.2,
            is_sure: true,
            base: None,
        })
    }

    /// Returns false unless `owner.__init__` is a library's, called by a running constructor.
    fn note_base_constructor(&mut self, owner: &Value, arguments: &Arguments) -> bool {
        let mut arguments = arguments.clone();
        match owner {
            Value::One(atom @ Atom::Super(_))
                if self.find_method(atom, sym!("__init__")).is_none() => {}
            Value::One(Atom::Class(class))
                if class.definition.is_none() && !arguments.positional.is_empty() =>
            {
                arguments.positional.remove(0);
            }
            _ => return false,
        }
        let Some((object, given)) = self.recording().constructing.last_mut() else { return false };
        // The library sets its attributes anew.
        for (key, _) in object.cells() {
            if matches!(key, CellKey::Name(name) if arguments.named(name).is_some()) {
                object.put(key, Value::Nothing);
            }
        }
        *given = Some(arguments);
        true
    }

    fn set_base_of_latest_call(&mut self, result: &Value, base: Call) {
        let recording = self.recording();
        if let (Value::One(Atom::Object(_)), Some((call, _))) = (result, recording.made.last_mut())
        {
            Rc::make_mut(call).base = Some(base.into());
        }
    }

    fn record_call(
        &mut self,
        owner: Constant,
        name: &str,
        arguments: &Arguments,
        mut size: usize,
    ) -> Value {
        self.memo.mark_uncacheable();
        let mut positional: Vec<_> =
            arguments.positional.iter().map(|value| self.constant(value, 0, &mut size)).collect();
        if !arguments.extra_positional.is_nothing() {
            positional.push(Constant::Unknown);
        }
        let named = arguments.named.iter();
        let named =
            named.map(|(key, value)| (key.text().into(), self.constant(value, 0, &mut size)));
        let named = named.collect();
        // A loop of unknown length is run until it settles, and its calls count once.
        let earlier =
            if self.control.repeated_rounds > 0 { self.recording().run.calls.len() } else { 0 };
        if !self.spend_fuel(1 + earlier / 16) {
            return Value::UNKNOWN;
        }
        let is_sure = !self.control.is_conditional();
        let recording = self.recording();
        let at = recording.site;
        let call =
            Rc::new(Call { owner, name: name.into(), positional, named, at, is_sure, base: None });
        if !recording.run.calls[..earlier].iter().any(|old| old.at == at && *old.name == *name) {
            recording.run.calls.push(call.clone());
        }
        let number = recording.made.len();
        recording.made.push((call, size));
        let class = self.library_class("recorded.Call");
        let result = self.new_object(class);
        result.put(call_key(), Atom::Int(number as i64).into());
        result.into()
    }

    /// Returns false if the names hold too much.
    fn record_names(&mut self, scope: &ObjectRef) -> bool {
        let mut all = Vec::new();
        for (key, value) in scope.cells() {
            let CellKey::Name(name) = key else { continue };
            let Value::One(Atom::Class(class)) = value.if_set() else {
                all.push((name.to_string(), value));
                continue;
            };
            // The nearest definition comes last, and so wins.
            for holder in class.ancestors().collect::<Vec<_>>().into_iter().rev() {
                for (key, value) in holder.definition.iter().flat_map(|own| own.members.cells()) {
                    if let CellKey::Name(member) = key {
                        all.push((format!("{name}.{member}"), value));
                    }
                }
            }
        }
        for (name, value) in all {
            let value = self.constant(&value.if_set(), 0, &mut 0);
            self.recording().run.names.insert(name, value);
        }
        self.spend_fuel(1)
    }

    /// What a value is, if it has only one possibility. Adds the number of values in it to `size`.
    fn constant(&mut self, value: &Value, depth: usize, size: &mut usize) -> Constant {
        *size += 1;
        let Value::One(atom) = value else { return Constant::Unknown };
        if !self.spend_fuel(1) || depth > limits::NESTING {
            return Constant::Unknown;
        }
        match atom {
            Atom::Null => Constant::None,
            Atom::Bool(truth) => Constant::Bool(*truth),
            Atom::Int(number) => Constant::Number(*number),
            Atom::Str(..) | Atom::Concat(_) if !has_placeholders(atom) => {
                let text = text_with_placeholders(atom, "").unwrap_or_default();
                self.spend_fuel(text.len() / 64);
                Constant::Text(text.into())
            }
            Atom::Class(class) => Constant::Path(class.name.text().into()),
            Atom::Function(closure) if closure.function.at.is_in_source() => {
                let name = closure.function.name.map_or("", Sym::text);
                Constant::Function(name.into(), closure.function.at.file as usize)
            }
            Atom::Object(object) => {
                self.object_constant(object, depth + 1, size).unwrap_or_default()
            }
            _ => Constant::Unknown,
        }
    }

    fn object_constant(
        &mut self,
        object: &ObjectRef,
        depth: usize,
        size: &mut usize,
    ) -> Option<Constant> {
        if let Value::One(Atom::Int(number)) = object.cell(call_key()) {
            // Whoever reads the call walks all that it holds.
            let (call, inside) = self.recording().made.get(number as usize)?.clone();
            *size += inside;
            return self.spend_fuel(inside).then_some(Constant::Call(call));
        } else if !self.is_collection(object) || !object.held(CellKey::Any).is_nothing() {
            return None;
        } else if Rc::ptr_eq(&object.class, &self.libraries.dict) {
            let mut entries = Vec::new();
            for (key, value) in object.cells() {
                if let CellKey::Name(name) = key
                    && !value.if_set().is_nothing()
                {
                    entries.push((name.text().into(), self.constant(&value, depth, size)));
                }
            }
            return Some(Constant::Dict(entries.into()));
        }
        let mut items = Vec::new();
        for index in 0..object.length() {
            let cell = object.cell(CellKey::Index(index));
            if matches!(cell, Value::One(_)) && !cell.if_set().is_nothing() {
                items.push(self.constant(&cell, depth, size));
                continue;
            }
            // What a branch has added is kept only if it says itself that it may not be there.
            for atom in cell.if_set().atoms() {
                match self.constant(&atom.clone().into(), depth, size) {
                    Constant::Call(call) if !call.is_sure => items.push(Constant::Call(call)),
                    _ if cell.may_be_unset() => return None,
                    _ => {
                        items.push(Constant::Unknown);
                        break;
                    }
                }
            }
        }
        Some(Constant::List(items.into()))
    }
}
