//! The box of one node, which stands for all its instances.

use maud::{Markup, html};

use crate::blueprint::Node;
use crate::executor::Deployment;
use crate::model::{counted, listing};
use crate::server::console::links;
use crate::server::console::parts::status::Tone;
use crate::text::graph::arrows;

const LONGEST_NAME: usize = 26;
/// The server cannot measure the reader's font, so these are generous averages.
const NAME_LETTER: f64 = 8.3;
const NOTE_LETTER: f64 = 6.4;
const TEXT_LEFT: f64 = 36.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Density {
    /// The name, and the condition in words below it.
    Roomy,
    /// One line. The shape of the mark tells the condition.
    Compact,
}

pub struct NodeBox<'a> {
    node: &'a Node,
    density: Density,
    /// A node has the tone of its worst instance.
    pub tone: Tone,
    pub word: &'a str,
    has_several: bool,
    name: String,
    summary: String,
    /// Below the name, or after it.
    note: String,
}

impl<'a> NodeBox<'a> {
    pub fn new(
        deployment: &Deployment,
        node: &'a Node,
        conditions: &'a [(Tone, String)],
        density: Density,
    ) -> Self {
        let positions = deployment.instances_of(&node.id);
        let own = || positions.iter().map(|position| &conditions[*position]);
        let worst = own().max_by_key(|(tone, _)| *tone);
        let (tone, word) = worst.map_or((Tone::Idle, "no instances"), |(tone, word)| (*tone, word));
        let share = match positions.len() {
            0 | 1 => String::new(),
            all => format!("{}/{all} ", own().filter(|other| Some(*other) == worst).count()),
        };
        let summary = match positions.iter().map(|position| deployment.instances[*position].resources).sum() {
            _ if node.is_removed => format!("{share}{word} · removed"),
            0 => format!("{share}{word}"),
            resources => format!("{share}{word} · {}", counted(resources, "resource")),
        };
        let note = if density == Density::Roomy { summary.clone() } else { share };
        Self {
            node,
            density,
            tone,
            word,
            has_several: positions.len() > 1,
            name: shortened(&node.id),
            summary,
            note,
        }
    }

    pub fn least_width(&self) -> f64 {
        let name: f64 = self.name.chars().map(breadth).sum::<f64>() * NAME_LETTER;
        let note = self.note.chars().count() as f64 * NOTE_LETTER;
        let text = if self.density == Density::Roomy { name.max(note).max(110.0) } else { name + note };
        (TEXT_LEFT + text + 12.0).ceil()
    }

    pub fn draw(&self, width: f64, height: f64, chosen: Option<&str>) -> Markup {
        let (id, middle) = (self.node.id.as_str(), height / 2.0);
        let needed: indexmap::IndexSet<&str> = arrows(self.node).map(|arrow| arrow.to).collect();
        html! {
            a class={ "node " (self.tone.class()) } href={ (links::query([("node", id)])) "#paged" }
                aria-current=[(chosen == Some(id)).then_some("true")] {
                title {
                    (id) ": " (self.summary) "\n" (self.node.type_name())
                    @if !needed.is_empty() { "\nNeeds " (listing(needed)) }
                }
                @if self.has_several { rect x="-4" y="-4" width=(width) height=(height) rx="9" {} }
                rect.box width=(width) height=(height) rx="9" {}
                g transform={ "translate(12 " (middle - 8.0) ")" } { path.mark d=(self.tone.icon().path()) {} }
                @if self.density == Density::Roomy {
                    text.node-name x=(TEXT_LEFT) y=(middle - 3.0) { (self.name) }
                    text.node-note x=(TEXT_LEFT) y=(middle + 13.0) { (self.note) }
                } @else {
                    text.node-name x=(TEXT_LEFT) y=(middle + 4.5) { (self.name) tspan.node-note dx="6" { (self.note) } }
                }
            }
        }
    }
}

fn breadth(letter: char) -> f64 {
    match letter {
        'A'..='Z' | 'm' | 'w' => 1.3,
        _ if letter.is_ascii() => 1.0,
        _ => 1.7,
    }
}

/// In the middle, since names in one blueprint tend to differ at either end.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= LONGEST_NAME {
        return name.to_owned();
    }
    let kept = (LONGEST_NAME - 1) / 2;
    letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]).collect()
}
