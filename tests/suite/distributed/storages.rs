//! Global storages and programs, against their counterparts on one rank.

use gridwind::mpi::Decomposition;
use gridwind::ndarray::{Array1, Array3, Array4, Ix1, Ix3, Ix4, s};
use gridwind::{Axis, Boundary, Device, ErrorKind, Halo, Program, Stencil, args};

use super::{devices, launch, on_ranks, text};

const SMOOTH: &str = "
def smooth(a: Field[float], b: Field[float], *, w: float):
    with computation(PARALLEL), interval(...):
        b = a + w * (a[1, 1, 1] + a[-2, -1, -1])
";

fn numbered(shape: (usize, usize, usize)) -> Array3<f64> {
    Array3::from_shape_fn(shape, |(i, j, k)| ((7 * i + 3 * j + k) % 23) as f64 - 9.0)
}

#[test]
fn scatters_gathers_and_reductions_cover_each_element_once() {
    let test = "storages::scatters_gathers_and_reductions_cover_each_element_once";
    on_ranks(test, &[1, 3, 4], |world| {
        let is_root = world.rank() == 0;
        for (device, domain) in devices(world)?.iter().zip([[2, 1, 3], [7, 5, 3]]) {
            let grid = Decomposition::new(world, device, domain, &[])?;
            let [i, j, k] = domain;
            let whole = Array4::from_shape_fn((k, 2, j + 2, i + 3), |(k, n, j, i)| {
                (1000 * n + 100 * k + 10 * j + i) as i16 - 500
            });
            let dims = [Axis::K, Axis::Data(0), Axis::J, Axis::I];
            let field = grid.storage(whole.shape()).dims(dims).origin([2, 1, 0]).zeros::<i16>()?;
            field.scatter(is_root.then(|| whole.view()))?;
            let own = whole.slice_each_axis(|each| field.part()[each.axis.index()].clone().into());
            assert_eq!(field.part_to_array::<i16, Ix4>()?, own);
            assert_eq!(field.gather()?, is_root.then(|| whole.clone()));

            let (inside, found) =
                (whole.slice(s![.., .., 1..j + 1, 2..i + 2]), field.statistics()?);
            assert_eq!(found.count, inside.len() as u64);
            assert_eq!(found.sum, inside.mapv(f64::from).sum());
            let extremes =
                [inside.iter().min(), inside.iter().max()].map(|x| f64::from(*x.unwrap()));
            assert_eq!([found.min, found.max], extremes);

            let mut row = Array1::from_shape_fn(j, |j| j as f64 + 1.0);
            let repeated = grid.storage([j]).dims([Axis::J]).zeros::<f64>()?;
            repeated.scatter(is_root.then(|| row.view()))?;
            assert_eq!(repeated.statistics()?.sum, row.sum());
            assert_eq!(repeated.gather::<f64, Ix1>()?, is_root.then(|| row.clone()));
            row[j - 1] = f64::NAN;
            repeated.scatter(is_root.then(|| row.view()))?;
            assert!(!repeated.statistics()?.is_finite());
        }
        assert_eq!(world.broadcast(&[is_root, false])?, [true, false]);
        Ok(())
    });
}

#[test]
fn programs_with_fills_copies_and_swaps_are_those_of_one_rank() {
    let test = "storages::programs_with_fills_copies_and_swaps_are_those_of_one_rank";
    on_ranks(test, &[4], |world| {
        let (smooth, start) = (Stencil::from_source(SMOOTH, None)?, numbered((12, 10, 4)));
        let (domain, origin) = ([9, 7, 2], [2, 1, 1]);
        let wall = Boundary::Constant(3.0.into());
        let (open, round) = (Boundary::ZeroGradient, Boundary::Periodic);
        for [i, j, k] in [[round, open, wall], [wall, round, open], [open, wall, round]] {
            let halo = Halo::new().along(Axis::I, i).along(Axis::J, j).along(Axis::K, k);
            let whole = Device::reference().storage(start.shape()).origin(origin);
            let (a, b, c) =
                (whole.from_array(&start)?, whole.zeros::<f64>()?, whole.zeros::<f64>()?);
            let program = Program::builder().fill_halo(&a, &halo.clone().domain(domain));
            let program = program.call(&smooth, args! { a, b }.domain(domain)).copy(&a, &c);
            program.swap(&a, &b).build()?.run(5, args! { w = 0.5 })?;
            let expected = [a, b, c];

            for device in devices(world)? {
                let grid = Decomposition::new(world, &device, domain, &[])?;
                let whole = grid.storage(start.shape()).origin(origin);
                let (a, b, c) =
                    (whole.zeros::<f64>()?, whole.zeros::<f64>()?, whole.zeros::<f64>()?);
                a.scatter(Some(start.view()))?;
                let program = grid.program().fill_halo(&a, &halo).call(&smooth, args! { a, b });
                program.copy(&a, &c).swap(&a, &b).build()?.run(5, args! { w = 0.5 })?;
                for (found, expected) in [a, b, c].iter().zip(&expected) {
                    if let Some(found) = found.gather::<f64, Ix3>()? {
                        assert_eq!(found, expected.to_array::<f64, Ix3>()?, "{halo:?} on {device}");
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    on_ranks("storages::what_cannot_work_is_refused_with_the_reason", &[2], |world| {
        let (smooth, device) = (Stencil::from_source(SMOOTH, None)?, Device::reference());
        let grid = Decomposition::new(world, &device, [9, 7, 2], &[Axis::J])?;
        let whole = grid.storage([12, 10, 4]).origin([2, 1, 1]);
        let (a, b) = (whole.zeros::<f64>()?, whole.zeros::<f64>()?);
        let narrow = whole.clone().overlap([1, 1]).zeros::<f64>()?;
        let local = device.storage([12, 10, 4]).origin([2, 1, 1]).zeros::<f64>()?;
        assert_eq!(grid.overlap_for(&smooth)?, [2, 0]);

        let call = |arguments| grid.program().call(&smooth, arguments).build().map(drop);
        let wall = Halo::new().along(Axis::J, Boundary::ZeroGradient);
        let no_scalar = grid.program().call(&smooth, args! { a, b }).build()?.run(1, ());
        for (outcome, kind, reason) in [
            (call(args! { a = narrow, b }), ErrorKind::Call, "`a` needs an overlap of [2, 0]"),
            (call(args! { a, b = local }), ErrorKind::Call, "`b` is not a storage of the program"),
            (call(args! { a, b }.origin([2, 2, 1])), ErrorKind::Call, "origin cannot change"),
            (call(args! { a, b }.domain([9, 6, 2])), ErrorKind::Call, "not the periodic domain"),
            (call(args! { a, b }.domain([10, 7, 2])), ErrorKind::Call, "has only 12 elements"),
            (no_scalar, ErrorKind::Call, "lacks the scalar `w`"),
            (smooth.call(args! { a, b, w = 1.0 }), ErrorKind::Call, "`a` is divided among ranks"),
            (grid.program().swap(&a, &narrow).build().map(drop), ErrorKind::Storage, "not alike"),
            (a.fill_halo(&wall), ErrorKind::Storage, "periodic along J"),
            (a.gather::<f32, Ix3>().map(drop), ErrorKind::Storage, "nothing is converted"),
        ] {
            let error = outcome.unwrap_err();
            assert!(error.kind() == kind && error.to_string().contains(reason), "{error:?}");
        }
        Ok(())
    });
}

#[test]
fn a_panic_on_one_rank_ends_those_that_wait_for_it() {
    let output = launch("storages::a_panic_on_one_rank_ends_those_that_wait_for_it", 4, |world| {
        let grid = Decomposition::new(world, &Device::reference(), [300, 300, 8], &[Axis::I])?;
        let whole = grid.storage([304, 304, 10]).origin([2, 2, 1]);
        let (a, b) = (whole.zeros::<f64>()?, whole.zeros::<f64>()?);
        let smooth = Stencil::from_source(SMOOTH, None)?;
        let mut program = grid.program().call(&smooth, args! { a, b }).swap(&a, &b).build()?;
        program.run(2, args! { w = 0.5 })?;
        assert_ne!(world.rank(), 2, "as planned");
        let error = program.run(u64::MAX, args! { w = 0.5 }).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Distributed);
        Err(error)
    });
    let said = text(&output);
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert_eq!(
        (said.matches("error: ").count(), said.matches("panicked at").count()),
        (1, 1),
        "{said}"
    );
    assert!(said.contains("the program has panicked\n = on rank 2 of 4"), "{said}");
}
