//! The window of a demo: its events, and the pace of its steps.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gridwind::{Device, Result};
use winit::application::ApplicationHandler;
use winit::dpi::{LogicalSize, PhysicalPosition};
use winit::event::{ElementState::Pressed, KeyEvent, MouseButton, WindowEvent};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::keyboard::{Key, NamedKey};
use winit::window::{Window, WindowId};

use super::renderer::Renderer;
use super::{Demo, Failure};

pub const KEYS: &str = "space pauses, R resets, V changes the view, up and down set the pace";

/// The steps of a frame are cut back when they take longer, so that the window stays responsive.
const FRAME_TIME: Duration = Duration::from_millis(60);
const RATE_TIME: Duration = Duration::from_millis(500);
const NO_DISPLAY: &str = "found no display for a window; on Linux that takes X11 or XWayland, \
    with libX11, libXcursor, libXi and libxkbcommon-x11\n = \
    to run without one, add `--steps 2000 --png picture.png`";

pub fn show<D: Demo>(make: impl Fn(&Device) -> Result<D>) -> Result<(), Failure> {
    let events = EventLoop::new().map_err(|_| NO_DISPLAY)?;
    let mut application = Application { make, session: None, outcome: Ok(()) };
    events.run_app(&mut application)?;
    application.outcome
}

struct Application<D, F> {
    make: F,
    session: Option<Session<D>>,
    outcome: Result<(), Failure>,
}

impl<D: Demo, F: Fn(&Device) -> Result<D>> ApplicationHandler for Application<D, F> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.session.is_none() {
            self.outcome = Session::open(events, &self.make).map(|new| self.session = Some(new));
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        if let (Some(session), Ok(())) = (&mut self.session, &self.outcome) {
            self.outcome = session.handle(events, event);
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.outcome.is_err() {
            events.exit();
        }
    }

    /// The surface must go while the display is still connected.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.session = None;
    }
}

struct Session<D> {
    demo: D,
    renderer: Renderer,
    window: Arc<Window>,
    cursor: PhysicalPosition<f64>,
    paused: bool,
    second_view: bool,
    /// Since the last reset.
    steps: u64,
    /// The steps of a frame: as the device manages, and at most. Even numbers suit swaps.
    pace: u64,
    pace_limit: u64,
    steps_per_second: f64,
    /// When `steps_per_second` was measured, and the steps since then.
    measured: (Instant, u64),
}

impl<D: Demo> Session<D> {
    fn open(
        events: &ActiveEventLoop,
        make: impl Fn(&Device) -> Result<D>,
    ) -> Result<Self, Failure> {
        let attributes = Window::default_attributes()
            .with_title(format!("{}: {KEYS}", D::TITLE))
            .with_inner_size(LogicalSize::new(1000, 572));
        let window = Arc::new(events.create_window(attributes)?);
        let renderer = Renderer::new(events.owned_display_handle(), window.clone())?;
        let mut demo = make(&renderer.stencils)?;
        demo.reset()?;
        window.request_redraw();
        Ok(Self {
            demo,
            renderer,
            window,
            cursor: PhysicalPosition::default(),
            paused: false,
            second_view: false,
            steps: 0,
            pace: 2,
            pace_limit: 16,
            steps_per_second: 0.0,
            measured: (Instant::now(), 0),
        })
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result<(), Failure> {
        match event {
            WindowEvent::RedrawRequested => return self.frame(),
            WindowEvent::CloseRequested => events.exit(),
            WindowEvent::Resized(_) => {}
            WindowEvent::MouseInput { state: Pressed, button: MouseButton::Left, .. } => {
                if let Some(place) = self.renderer.place_of(self.cursor.into()) {
                    self.demo.click(place)?;
                }
            }
            WindowEvent::KeyboardInput {
                event: KeyEvent { state: Pressed, logical_key, .. },
                ..
            } => self.press(events, logical_key.as_ref())?,
            WindowEvent::CursorMoved { position, .. } => {
                self.cursor = position;
                return Ok(());
            }
            _ => return Ok(()),
        }
        self.window.request_redraw();
        Ok(())
    }

    fn press(&mut self, events: &ActiveEventLoop, key: Key<&str>) -> Result<()> {
        match key {
            Key::Named(NamedKey::Escape) => events.exit(),
            Key::Named(NamedKey::Space) => {
                self.paused = !self.paused;
                self.measured = (Instant::now(), 0);
            }
            Key::Named(NamedKey::ArrowUp) => self.pace_limit = self.pace_limit.saturating_mul(2),
            Key::Named(NamedKey::ArrowDown) => self.pace_limit = (self.pace / 4).max(1) * 2,
            Key::Character("v" | "V") => self.second_view = !self.second_view,
            Key::Character("r" | "R") => {
                self.steps = 0;
                self.demo.reset()?;
            }
            _ => {}
        }
        Ok(())
    }

    fn frame(&mut self) -> Result<(), Failure> {
        if !self.paused {
            self.advance()?;
            self.window.request_redraw();
        }
        let mut view = self.demo.view(self.second_view, self.steps)?;
        view.caption += &match self.paused {
            true => "    paused".to_owned(),
            false => format!("    {:.0} steps/s", self.steps_per_second),
        };
        self.renderer.draw(&view)
    }

    fn advance(&mut self) -> Result<()> {
        let start = Instant::now();
        self.demo.advance(self.pace)?;
        self.renderer.stencils.synchronize()?;
        self.steps += self.pace;
        self.measured.1 += self.pace;
        let affordable = self.pace as f64 * FRAME_TIME.div_duration_f64(start.elapsed());
        self.pace = (affordable as u64 / 2 * 2).clamp(2, self.pace_limit.min(2 * self.pace));

        let (since, steps) = self.measured;
        if since.elapsed() >= RATE_TIME {
            self.steps_per_second = steps as f64 / since.elapsed().as_secs_f64();
            self.measured = (Instant::now(), 0);
        }
        Ok(())
    }
}
