//! Arrays from Rust, and on a device with small limits. `python/tests` compares them with NumPy.

use gridwind::ndarray::{Array1, Array2, Array3, Axis, Ix0, Ix3, NewAxis, array, s};
use gridwind::wgpu_31::wgpu;
use gridwind::{DType, Device, DeviceArray, Elementwise, ErrorKind, Reduce, Result, Scalar, args};

use super::{AXPY, adopted, cpu, devices, ramp, read, stencil};

/// Fields of 64 × 48 × 8 take six bindings, and a stencil of four is short of them.
fn cramped() -> Device {
    adopted(wgpu::Limits {
        max_storage_buffer_binding_size: 16 << 10,
        max_compute_workgroups_per_dimension: 4,
        ..wgpu::Limits::default()
    })
}

const SHAPE: [usize; 3] = [64, 48, 8];

fn upload(device: &Device, host: &Array3<f32>) -> Result<DeviceArray> {
    let array = device.array(host.shape(), DType::F32)?;
    array.upload(host).map(|()| array)
}

#[test]
fn views_are_assigned_updated_and_reduced_as_ndarrays_are() -> Result<()> {
    let unshared = cramped();
    for device in devices().into_iter().chain([unshared.clone()]) {
        let mut host = ramp(SHAPE);
        let field = device.storage(SHAPE).origin([1, 1, 0]).from_array(&host)?;
        let (view, before) = (field.view(), device.transfers());
        view.slice(s![1.., .., ..;-1])?.assign(&view.slice(s![..-1, .., ..])?)?;
        view.slice(s![..;3, 5, NewAxis, 2..])?.update(Elementwise::Multiply, 2)?;
        view.update(Elementwise::Subtract, &view.slice(s![0, .., ..])?)?;
        let sums = [0, 1, 2].map(|axis| view.reduce(Reduce::Sum, [axis]));
        let running = view.accumulate(Reduce::Max, 1)?;
        // On the other devices, other tests add to the count.
        assert!(device != unshared || device.transfers() == before);

        let old = host.clone();
        host.slice_mut(s![1.., .., ..;-1]).assign(&old.slice(s![..-1, .., ..]));
        host.slice_mut(s![..;3, 5, 2..]).mapv_inplace(|x| 2.0 * x);
        host -= &host.slice(s![0, .., ..]).to_owned();
        assert_eq!(read(&field), host, "{device}");
        for (axis, sum) in sums.into_iter().enumerate() {
            assert_eq!(sum?.to_array::<f32, _>()?, host.sum_axis(Axis(axis)), "{device}");
        }
        host.accumulate_axis_inplace(Axis(1), |&before, own| *own = own.max(before));
        assert_eq!(running.to_array::<f32, Ix3>()?, host, "{device}");
    }
    Ok(())
}

#[test]
fn a_sum_that_is_split_among_bindings_keeps_its_bits() -> Result<()> {
    let host = ramp(SHAPE).mapv(|x| (x * 0.37).sin());
    let sum =
        |device| upload(&device, &host)?.reduce(Reduce::Sum, [0, 1, 2])?.to_array::<f32, Ix0>();
    assert_eq!(sum(cramped())?, sum(Device::reference())?);
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "in `s!`, a negative end counts from the back")]
fn stencils_take_views_that_exceed_a_binding() -> Result<()> {
    let (device, axpy, host) = (cramped(), stencil(AXPY), ramp(SHAPE));
    let (by_rows, field) = (upload(&device, &host)?, device.storage(SHAPE).from_array(&host)?);
    let (x, y) = (by_rows.slice(s![..-2, 1.., 1..])?, field.view().slice(s![1..-1, ..-1, 1..])?);
    axpy.call(args! { x, y, a = 2.0 })?;
    axpy.call(args! { x = y, y = x, a = 0.5 })?;

    let (mut first, mut second) = (host.clone(), host);
    let (mut x, mut y) =
        (first.slice_mut(s![..-2, 1.., 1..]), second.slice_mut(s![1..-1, ..-1, 1..]));
    y.scaled_add(2.0, &x);
    x.scaled_add(0.5, &y);
    assert_eq!((by_rows.to_array()?, read(&field)), (first, second));
    Ok(())
}

#[test]
fn neighbouring_views_are_written_by_one_kernel() -> Result<()> {
    let source = "
def number(a: Field[np.float32], b: Field[np.float32], c: Field[np.float32], d: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        a, b, c, d = a + 1, b + 2, c + 3, d + 4
";
    for device in devices().into_iter().chain([cramped()]) {
        for strategy in [0, 4] {
            let number =
                gridwind::Compiler::new().strategy(strategy).compile_source(source, None)?;
            let field = device.storage([28, 48, 8]).zeros::<f32>()?;
            let [a, b, c, d] =
                [0, 7, 14, 21].map(|i| field.view().slice(s![i..i + 7, .., ..]).unwrap());
            number.call(args! { a, b, c, d })?;
            let expected = Array3::from_shape_fn([28, 48, 8], |(i, ..)| (i / 7 + 1) as f32);
            assert_eq!(read(&field), expected, "{device}");
        }
    }
    Ok(())
}

#[test]
fn numbers_take_the_type_of_arrays_and_scalars_keep_theirs() -> Result<()> {
    let single = cpu().storage([2]).full(0.5_f32)?.view();
    let product = |other| DeviceArray::compute(Elementwise::Multiply, &[(&single).into(), other]);
    assert_eq!(product(0.1.into())?.dtype(), DType::F32);
    assert_eq!(product(Scalar::from(0.1).into())?.to_array::<f64, _>()?, array![0.05, 0.05]);
    Ok(())
}

#[test]
fn what_does_not_suit_is_refused_and_changes_nothing() -> Result<()> {
    let device = cramped();
    let (counts, large) =
        (device.storage([2, 3]).full(1_i8)?.view(), upload(&device, &ramp(SHAPE))?);
    let index = device.storage([2]).from_array(&array![0, 2])?.view();
    let elsewhere = cpu().storage([3]).full(1_i8)?.view();
    for (outcome, kind, cause) in [
        (counts.update(Elementwise::Add, 0.5), ErrorKind::Storage, "gives float64"),
        (counts.update(Elementwise::Sqrt, 1), ErrorKind::Storage, "takes 1 operands"),
        (counts.assign(200), ErrorKind::Overflow, "200 does not fit int8"),
        (counts.assign(&index), ErrorKind::Storage, "(2,) does not broadcast to (2, 3)"),
        (counts.assign(&elsewhere), ErrorKind::WrongDevice, "two devices"),
        (counts.put(&[&index], 0), ErrorKind::Index, "index 2 is outside the 2 elements"),
        (counts.broadcast([4, 2, 3])?.assign(0), ErrorKind::Storage, "is broadcast"),
        (counts.reduce(Reduce::Sum, [1, 1]).map(drop), ErrorKind::Storage, "not distinct"),
        (counts.permuted_axes([0, 2]).map(drop), ErrorKind::Storage, "no order"),
        (counts.slice(s![..3, ..]).map(drop), ErrorKind::Storage, "does not fit"),
        (counts.upload(&Array1::<i8>::ones(6)), ErrorKind::Storage, "the array's is [6]"),
        (large.take(&[&index]).map(drop), ErrorKind::TooLarge, "index a slice"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    }
    assert_eq!(counts.to_array::<i8, _>()?, Array2::<i8>::ones((2, 3)));
    Ok(())
}

#[test]
fn an_index_is_checked_again_after_a_write() -> Result<()> {
    let device = cpu();
    let (table, index) = (device.storage([4]).full(1.0)?.view(), device.storage([9]).full(3)?);
    table.take(&[&index.view()])?;
    index.view().slice(s![5])?.update(Elementwise::Add, 1)?;
    assert_eq!(table.take(&[&index.view()]).unwrap_err().kind(), ErrorKind::Index);
    Ok(())
}

#[test]
fn temporaries_come_from_the_pool() -> Result<()> {
    for device in [cpu(), Device::gpu()?] {
        let a = upload(&device, &ramp(SHAPE))?;
        let step = |n: usize| {
            let part = a.slice(s![n % 5.., .., ..])?;
            part.assign(&DeviceArray::compute(Elementwise::Negative, &[(&part).into()])?)
        };
        (0..5).try_for_each(step)?;
        let before = device.memory();
        assert!(before.reserved > before.used);
        (0..500).try_for_each(step)?;
        assert_eq!(device.memory(), before);
        drop(a);
        device.trim()?;
        assert_eq!(device.memory().reserved, 0);
    }
    Ok(())
}
