//! `gridwind run`

use crate::inputs::{self, Inputs};
use crate::npz::Output;
use crate::options::Run;
use crate::{Result, tell};

pub fn run(options: &Run) -> Result {
    let stencil = options.source.compile()?;
    let (output, device) = (Output::new(&options.output)?, inputs::device(&options.call)?);
    let mut inputs = Inputs::load(&stencil, &options.call, &device, options.source.is_single())?;
    let frozen = stencil.freeze(inputs.args())?;
    if frozen.domain().contains(&0) {
        tell(format_args!(
            "warning: the domain {:?} is empty, so nothing is computed",
            frozen.domain()
        ));
    }
    frozen.call(())?;
    device.synchronize()?;
    inputs.save(&output)
}
