//! A SQL file as it runs: with the values of `--var` in its placeholders, and its Jinja rendered.

use std::ops::Range;
use std::sync::Arc;

use crate::jinja::{
    self, Arguments, EvalResult, Evaluator, FailureKind, Host, Interrupt, MarkedStr, Object,
    Origin, Template, UnknownKind, Value,
};
use crate::ledger::{Gap, GapCode};
use crate::sql::{self, Dialect};
use crate::text::Source;
use crate::text::secrets;

pub type Vars = [(String, String)];

/// The rendered text of a file, with a map back to source offsets.
#[derive(Default)]
pub struct RenderedSql {
    pub text: String,
    /// For each segment: its offset in `text`, its offset in the file, and whether it is copied verbatim.
    segments: Vec<(usize, usize, bool)>,
}

impl RenderedSql {
    fn push(&mut self, text: &str, from: usize, is_verbatim: bool) {
        let goes_on = self.segments.last().is_some_and(|last| last.2 == is_verbatim)
            && self.source_offset(self.text.len()) == from;
        if !goes_on {
            self.segments.push((self.text.len(), from, is_verbatim));
        }
        self.text += text;
    }

    /// Maps an offset in `text` to one in the file.
    pub fn source_offset(&self, offset: usize) -> usize {
        let index = self.segments.partition_point(|part| part.0 <= offset).saturating_sub(1);
        self.segments.get(index).map_or(
            0,
            |&(start, from, is_verbatim)| if is_verbatim { from + offset - start } else { from },
        )
    }

    /// `None` if no placeholder has a value.
    pub fn with_vars(source: &Source, dialect: &Dialect, vars: &Vars) -> Option<Self> {
        let (mut filled, mut done) = (Self::default(), 0);
        for (Range { start, end }, value) in sql::var_substitutions(&source.text, dialect, vars) {
            filled.push(&source.text[done..start], done, true);
            filled.push(&value, start, false);
            done = end;
        }
        (done > 0).then(|| {
            filled.push(&source.text[done..], done, true);
            filled
        })
    }
}

/// Whether a file holds Jinja statements. Expressions alone are read as placeholders.
pub fn has_jinja_tags(text: &str) -> bool {
    const TAGS: &[&str] = &["if ", "for ", "set ", "macro ", "raw", "include ", "import ", "from "];
    text.match_indices("{%").any(|(at, _)| {
        let tag = text[at + 2..].trim_start_matches(['-', '+', ' ', '\n']);
        TAGS.iter().any(|start| tag.starts_with(start))
    })
}

/// Renders one text for each outcome of the undecided conditions, and returns any gaps.
pub fn render(source: &Source, vars: &Vars) -> (Vec<RenderedSql>, Vec<Gap>) {
    let origin = Arc::new(Origin::File(Source::new(source.path.clone(), source.text.clone())));
    let failed = |failure: &jinja::Failure| {
        let code =
            if failure.kind == FailureKind::Limit { GapCode::Limit } else { GapCode::Render };
        let at = failure.at.clone().unwrap_or_else(|| source.position(0));
        Gap::new(code, at, failure.message.as_str(), "give its variables with --var")
    };
    let template = match Template::parse(origin) {
        Ok(template) => template,
        Err(failure) => return (Vec::new(), vec![failed(&failure)]),
    };
    let (runs, is_exhaustive) = jinja::variants(|flips| {
        let mut evaluator = Evaluator::new(VarsHost { vars });
        evaluator.flips = flips;
        let text = evaluator.render(&template.origin, &template.nodes);
        let questions = evaluator.condition_keys().collect();
        ((evaluator, text), questions)
    });
    let (mut texts, mut gaps) = (Vec::<RenderedSql>::new(), Vec::new());
    for (evaluator, text) in &runs {
        match text {
            Ok(text) if texts.iter().all(|known| known.text != text.as_str()) => {
                texts.push(with_source_map(text))
            }
            Err(Interrupt::Fail(failure)) => gaps.push(failed(failure)),
            _ => {}
        }
        gaps.extend(evaluator.unknown_loops.iter().map(|&id| {
            let unknown = &evaluator.unknowns[id as usize];
            let message = format!("the SQL depends on `{}`, which has no value", unknown.label);
            Gap::new(
                GapCode::Dynamic,
                source.position(unknown.mark.call_site.1 as usize),
                message,
                "give it with --var",
            )
        }));
    }
    if !is_exhaustive {
        let message = "the template has too many conditions to try them all";
        gaps.push(Gap::new(
            GapCode::Dynamic,
            source.position(0),
            message,
            "give its variables with --var",
        ));
    }
    (texts, gaps)
}

fn with_source_map(text: &MarkedStr) -> RenderedSql {
    let mut filled = RenderedSql::default();
    for (at, letter) in text.as_str().char_indices() {
        let (from, is_verbatim) =
            text.mark_at(at).map_or((0, false), |mark| (mark.offset as usize, mark.verbatim));
        filled.push(letter.encode_utf8(&mut [0; 4]), from, is_verbatim);
    }
    filled
}

/// A template's globals are those that `--var` gives, and any other is unknown.
struct VarsHost<'a> {
    vars: &'a Vars,
}

impl Host for VarsHost<'_> {
    fn global(evaluator: &mut Evaluator<Self>, name: &str) -> EvalResult<Option<Value>> {
        let VarsHost { vars } = evaluator.host;
        let is_inside = |(key, _): &(String, String)| {
            key.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'))
        };
        Ok(Some(
            match vars
                .iter()
                .rfind(|(key, _)| key == name && !secrets::is_credential(key))
                .map(|(_, value)| value.as_str())
            {
                Some("true" | "True") => true.into(),
                Some("false" | "False") => false.into(),
                Some(value) => value.parse().map_or_else(|_| value.into(), Value::Int),
                None if vars.iter().any(is_inside) => Value::object(name, 0),
                None if jinja::is_built_in(name) => return Ok(None),
                None => evaluator.unknown(UnknownKind::Setting, name),
            },
        ))
    }

    fn attribute(evaluator: &mut Evaluator<Self>, object: &Object, name: &str) -> EvalResult {
        Ok(Self::global(evaluator, &format!("{}.{name}", object.path))?.unwrap_or_default())
    }

    fn call(evaluator: &mut Evaluator<Self>, object: &Object, _: Arguments) -> EvalResult {
        Ok(evaluator.unknown(UnknownKind::Setting, &*object.path))
    }

    fn stringify(_: &mut Evaluator<Self>, object: &Object) -> EvalResult<MarkedStr> {
        Ok(format!("${{{}}}", object.path).into())
    }
}
