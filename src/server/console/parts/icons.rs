//! Line icons on a grid of 16 by 16, in the colour of the text around them.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub enum Icon {
    Tick,
    Triangle,
    Cross,
    Spinner,
    Clock,
    Dash,
    Contrast,
    Search,
    Play,
    Wrench,
    Diff,
    Shield,
}

impl Icon {
    pub fn path(self) -> &'static str {
        match self {
            Self::Tick => "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M5.4 8.2l1.8 1.8 3.4-3.8",
            Self::Triangle => "M8 2 14.5 13.5h-13zM8 6.6v3M8 11.5v.1",
            Self::Cross => "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4",
            Self::Spinner => "M8 2a6 6 0 1 1-6 6",
            Self::Clock => "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M8 4.8V8l2.2 1.4",
            Self::Dash => "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5M5.5 8h5",
            Self::Contrast => {
                "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5v12.5M9.4 2.4v11.2M10.8 2.9v10.2M12.2 3.9v8.2M13.3 5.5v5"
            }
            Self::Search => "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5M10.5 10.5 14 14",
            Self::Play => "M4.5 2.75v10.5L13 8z",
            Self::Wrench => {
                "M13.7 4.4 11.4 6.7 9.3 4.6l2.3-2.3a3.8 3.8 0 0 0-4.9 4.8L2.4 11.4a1.55 1.55 0 0 0 2.2 2.2l4.3-4.3a3.8 3.8 0 0 0 4.8-4.9"
            }
            Self::Diff => "M8 2.5v7M4.5 6h7M4.5 13h7",
            Self::Shield => "M8 1.75 13.25 3.5V8c0 3-2.2 5.1-5.25 6.25C4.95 13.1 2.75 11 2.75 8V3.5z",
        }
    }
}

impl Render for Icon {
    fn render(&self) -> Markup {
        html! {
            svg.icon.spin[matches!(self, Self::Spinner)] viewBox="0 0 16 16" aria-hidden="true" { path d=(self.path()) {} }
        }
    }
}
