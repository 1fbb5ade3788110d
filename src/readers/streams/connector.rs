//! Turns a connector's settings into the `Connector` that `connect_systems` applies.

use super::registry::REGISTRY;
use super::settings::ConfigReader;
use super::{capture, sink, transforms};
use crate::catalog::ConnectorConfig;
use crate::ledger::{Connector, ConnectorKind, Dataset, Gap, GapCode, Kind, Sink};
use crate::readers::Discovery;

pub fn read(settings: &ConnectorConfig, vars: &[(String, String)], found: &mut Discovery) {
    let config = ConfigReader::new(settings, vars);
    let class = config.get(&["connector.class"]).map(|class| class.text).unwrap_or_default();
    let is_sink =
        config.address_part(&["topics", "topics.regex"]).is_some() && !class.contains("Source");
    let source = REGISTRY.source.iter().find(|known| known.classes.matches(&class));
    let sink = REGISTRY.sink.iter().find(|known| known.classes.matches(&class));
    if source.is_none() && sink.is_none() && !REGISTRY.generators.matches(&class) {
        let cause = format!(
            "fieldtrace does not know the connector class {}",
            class.rsplit('.').next().unwrap_or_default()
        );
        let message = format!(
            "{cause}, so it is not known where {} {}",
            config.name(),
            if is_sink { "writes" } else { "reads" }
        );
        let next = "declare the hop with a [[link]] in fieldtrace.toml";
        config.add_gap(
            Gap::new(GapCode::Unsupported, settings.at.clone(), message, next).with_cause(cause),
        );
    }
    config.report_unsupported_settings();
    let mut steps = transforms::read(&config);
    let made = match source {
        Some(known) => {
            let (capture, deletes) = capture::read(&config, known, &mut found.remote_queries);
            Some((ConnectorKind::Capture(capture), deletes))
        }
        None if is_sink || sink.is_some() => {
            let (sink, deletes) = sink::read(&config, sink, &mut steps);
            found.ledger.pending.connectors.extend(dead_letters(&config, &sink));
            Some((ConnectorKind::Sink(sink), deletes))
        }
        None => None,
    };
    let (name, at, class) = (config.name(), settings.at.clone(), config.class.get());
    let topic = if made.is_none() { config.get(&["kafka.topic", "topic"]) } else { None };
    let mut gaps = config.gaps.take();
    if let Some(topic) =
        topic.map(|name| Dataset { at: Some(name.at), ..Dataset::shared(Kind::Topic, &name.text) })
    {
        for gap in gaps.iter_mut() {
            gap.dataset = Some(topic.id.clone());
        }
        found.ledger.datasets.push(topic);
    }
    match made {
        Some((job, deletes)) => found.ledger.pending.connectors.push(Connector {
            name,
            at,
            class,
            job,
            steps,
            deletes,
            gaps,
        }),
        None => found.ledger.gaps.append(&mut gaps),
    }
}

/// A record that a sink cannot take goes whole to another topic.
fn dead_letters(config: &ConfigReader, sink: &Sink) -> Option<Connector> {
    let topic = config.get(&["errors.deadletterqueue.topic.name"])?;
    let (kind, name, names) = (Kind::Topic, topic.text.into(), Default::default());
    Some(Connector {
        name: format!("dead letters of {}", config.name()).into(),
        job: ConnectorKind::Sink(Sink { kind, name, names, at: topic.at.clone(), ..sink.clone() }),
        at: topic.at,
        class: config.class.get(),
        steps: Vec::new(),
        deletes: None,
        gaps: Vec::new(),
    })
}
