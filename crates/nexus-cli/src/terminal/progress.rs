//! A progress bar on stderr, which appears only once work has proved to be long.

use std::io::{self, IsTerminal};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const DELAY: Duration = Duration::from_millis(400);

static BAR: LazyLock<Arc<Bar>> = LazyLock::new(Arc::default);

#[derive(Default)]
struct Bar(Mutex<State>);

#[derive(Default)]
struct State {
    task: Option<(ProgressBar, Instant)>,
    retired: bool,
}

/// The listener to give to the library, if stderr is a terminal.
pub fn progress() -> Option<Arc<dyn nexus::Progress>> {
    io::stderr().is_terminal().then(|| BAR.clone() as _)
}

/// Once data flows to the terminal it is the sign of progress, and a bar would garble it.
pub(super) fn retire() {
    *BAR.state() = State { task: None, retired: true };
}

impl Bar {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl nexus::Progress for Bar {
    fn begin(&self, task: &str, total: u64) {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {human_pos}/{human_len}");
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid").progress_chars("=> "))
            .with_message(task.to_owned())
            .with_finish(ProgressFinish::AndClear);
        let mut state = self.state();
        state.task = (!state.retired).then(|| (bar, Instant::now()));
    }

    fn advance(&self, steps: u64) {
        if let Some((bar, began)) = &self.state().task {
            if bar.is_hidden() && began.elapsed() > DELAY {
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
            bar.inc(steps);
        }
    }

    fn end(&self) {
        self.state().task = None;
    }
}
