//! The parts of `fieldtrace.toml` that speak of data and rules.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Config, Source};
use crate::Error;
use crate::ledger::policy::{Exception, Forbid, Form, Mode, Note, Rule};
use crate::ledger::{Kind, PERSONAL, Text};

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text, or a list of texts")]
enum Texts {
    One(Text),
    Several(Vec<Text>),
}

fn texts(written: Option<Texts>) -> Vec<Text> {
    match written {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Several(texts)) => texts,
        None => Vec::new(),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenNote {
    #[serde(rename = "match")]
    pattern: Spanned<Text>,
    #[serde(alias = "owners")]
    owner: Option<Texts>,
    description: Option<Text>,
    tags: Option<Vec<Text>>,
    unit: Option<Text>,
    retention: Option<Text>,
    freshness: Option<Text>,
    compatibility: Option<Spanned<String>>,
    deprecated: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenForbid {
    tag: Spanned<Text>,
    #[serde(default)]
    kinds: Vec<Kind>,
    to: Option<Texts>,
    #[serde(default)]
    unless: Vec<Form>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenException {
    rule: Rule,
    #[serde(rename = "match")]
    pattern: Spanned<Text>,
    to: Option<Texts>,
    reason: Option<Text>,
    approved_by: Option<Text>,
    until: Option<Spanned<Value>>,
}

pub struct Reader<'s>(pub &'s Source);

impl Reader<'_> {
    fn error<T>(&self, written: &Spanned<T>, message: &str) -> Error {
        Config::error(self.0.position(written.span().start).line, message.into())
    }

    pub fn mode(&self, written: &Spanned<String>) -> Result<Mode, Error> {
        let message =
            "compatibility is NONE, or BACKWARD, FORWARD or FULL, with or without _TRANSITIVE";
        Mode::named(written.get_ref()).ok_or_else(|| self.error(written, message))
    }

    fn date(&self, written: &Spanned<Value>) -> Result<Text, Error> {
        let text = match written.get_ref() {
            Value::String(text) => text.clone(),
            Value::Datetime(time) => time.date.map(|date| date.to_string()).unwrap_or_default(),
            _ => String::new(),
        };
        let date = text.parse::<jiff::civil::Date>();
        Ok(date
            .map_err(|_| self.error(written, "write the date as 2027-06-30"))?
            .to_string()
            .into())
    }

    pub fn note(&self, written: WrittenNote, is_of_fields: bool) -> Result<Note, Error> {
        let deprecated = written.deprecated.map(|said| match said.get_ref() {
            Value::Boolean(truth) => Ok(truth.to_string().into()),
            _ => self.date(&said),
        });
        let mode = written.compatibility.map(|mode| self.mode(&mode)).transpose()?;
        let said = [
            ("unit", written.unit),
            ("retention", written.retention),
            ("freshness", written.freshness),
            ("deprecated", deprecated.transpose()?),
            ("compatibility", mode.map(|mode| mode.as_str().into())),
            (
                PERSONAL,
                written.tags.as_ref().filter(|tags| tags.is_empty()).map(|_| "false".into()),
            ),
        ];
        let properties: BTreeMap<_, _> =
            said.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Ok(Note {
            at: self.0.position(written.pattern.span().start),
            pattern: written.pattern.into_inner(),
            is_of_fields,
            description: written.description,
            owners: texts(written.owner),
            tags: written.tags.unwrap_or_default(),
            properties,
        })
    }

    pub fn forbid(
        &self,
        WrittenForbid { tag, kinds, to, unless }: WrittenForbid,
    ) -> Result<Forbid, Error> {
        let (to, at) = (texts(to), self.0.position(tag.span().start));
        if kinds.is_empty() && to.is_empty() {
            return Err(self.error(&tag, "say with `kinds` or `to` which places are closed"));
        }
        Ok(Forbid { tag: tag.into_inner(), kinds, to, unless, at })
    }

    pub fn exception(&self, written: WrittenException) -> Result<Exception, Error> {
        let WrittenException { rule, pattern, to, reason, approved_by, until } = written;
        let (until, at) =
            (until.map(|day| self.date(&day)).transpose()?, self.0.position(pattern.span().start));
        Ok(Exception {
            rule,
            pattern: pattern.into_inner(),
            to: texts(to),
            reason,
            approved_by,
            until,
            at,
        })
    }
}
