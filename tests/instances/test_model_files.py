"""Users' arrays and files: layouts, exact reductions and bad input."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from verify.base.errors import InputError
from verify.instances import from_arrays, load
from verify.measures import completeness

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)
S, A, H = 3, 2, 4
rng = np.random.default_rng(0)
P, r = rng.dirichlet(np.ones(S), (S, A)), rng.random((S, A))
MODEL = {"P": P.tolist(), "r": r.tolist(), "H": H}


def worth(instance, value=None):
    return instance.scale * (instance.mdp.optimal_value if value is None else value) + instance.offset


def plain_value(P, r, start, terminal=(), policy=None):
    """From `P[H, S, A, S]` and `r[H, S, A]`, with no reduction."""
    V = np.zeros(len(start))
    for h in reversed(range(len(r))):
        Q = r[h] + P[h] @ V
        V = Q.max(axis=1) if policy is None else Q[np.arange(len(V)), policy[h]]
        V[list(terminal)] = 0
    return start @ V


def saved(path, **entries):
    if path.suffix == ".npz":
        np.savez(path, **entries)
    else:
        path.write_text(json.dumps(entries, default=np.ndarray.tolist))
    return str(path)


def changed(array, index, value):
    array = np.array(array)
    array[index] = value
    return array


@quick
@given(st.data(), st.integers(1, 4), st.integers(1, 3), st.integers(1, 4), st.integers(0, 999))
def test_every_layout_and_reduction_keeps_the_value_of_every_policy(data, S, A, H, seed):
    rng, pick = np.random.default_rng(seed), lambda *options: data.draw(st.sampled_from(options))
    body, P_stage, r_stage = pick("SAS", "ASS"), pick("", "H"), pick("", "H")
    r_body, (low, high) = pick("SA", body), pick((0, 1), (-7, 3), (2, 5), (-4, -4), (6, 6))
    P = np.broadcast_to(rng.dirichlet(np.ones(S), (H if P_stage else 1, S, A)), (H, S, A, S))
    R = np.broadcast_to(
        rng.uniform(low, high, (H if r_stage else 1, S, A, 1 if r_body == "SA" else S)), P.shape
    )
    r_stage = r_stage or P_stage * (r_body != "SA")
    start = pick(np.eye(S)[-1], rng.dirichlet(np.ones(S)))
    terminal = sorted(data.draw(st.sets(st.integers(0, S - 1))))

    def laid_out(array, stage, body):
        array = {"SAS": array, "ASS": array.swapaxes(1, 2), "SA": array[..., 0]}[body]
        return array if stage else array[0]

    instance = from_arrays(
        laid_out(P, P_stage, body),
        laid_out(R, r_stage, r_body),
        H=H,
        layout=f"{body}/{r_stage}{r_body}",
        start=start,
        terminal=np.isin(np.arange(S), terminal),
        terminal_pays=False,
    )
    mdp, r, added = instance.mdp, (P * R).sum(axis=3), int(np.count_nonzero(start) > 1)
    assert mdp.r.shape == (H + added, S + added, A) and 0 <= mdp.r.min() <= mdp.r.max() <= 1
    assert np.allclose(mdp.P.sum(axis=3), 1) and (mdp.stationary or P_stage or r_stage)
    assert worth(instance) == pytest.approx(plain_value(P, r, start, terminal), abs=1e-12)
    policy = rng.integers(A, size=(mdp.H, mdp.S))
    expected = plain_value(P, r, start, terminal, policy[added:, :S])
    assert worth(instance, mdp.values(policy)[0, mdp.start]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("suffix", [".npz", ".json"])
@pytest.mark.parametrize(
    "entries",
    [
        {"P": P, "r": r},
        {"Q": P, "R": r},
        {"P": P.swapaxes(0, 1), "R": r},
        {"P": P.swapaxes(0, 1), "R": r.T[..., None].repeat(S, axis=2)},
        {"P": np.array([P] * H), "r": np.array([r] * H)},
        {"P": P, "r": r, "H": 99, "layout": " sas ", "start": 0, "terminal": []},
    ],
)
def test_files_in_the_layouts_of_other_libraries_give_one_model(tmp_path, suffix, entries):
    spec = saved(tmp_path / f"my: odd, name=1{suffix}", **entries) + f",H={H}"
    instance = load(spec, stationary=True)
    assert np.allclose(instance.mdp.P, P) and np.allclose(instance.mdp.r, r) and instance.mdp.H == H
    assert (instance.name, instance.kind, instance.scale, instance.offset) == (spec, "file", 1, 0)


def test_sparse_matrices_and_rewards_by_state_are_read():
    mdp = from_arrays([scipy.sparse.csr_array(P[:, a]) for a in range(A)], [0.1, 0.2, 0.3], H=2).mdp
    assert np.allclose(mdp.P, P) and (mdp.r[1, :, 1] == [0.1, 0.2, 0.3]).all()


def objects(parts):
    array = np.empty(len(parts), dtype=object)
    array[:] = parts
    return array


@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "lil_matrix", "dok_array"])
def test_every_sparse_form_gives_the_dense_model(kind):
    sparse = getattr(scipy.sparse, kind)
    by_action = [sparse(P[:, a]) for a in range(A)]
    by_next = np.repeat(r[..., None], S, axis=2)
    forms = [
        (objects(by_action), sparse(r), None),
        ([by_action] * H, r, None),
        ([by_action[0], P[:, 1]], objects([sparse(by_next[:, a]) for a in range(A)]), None),
        (sparse(P.reshape(-1, S)), r.ravel(), None),
        (sparse(P.reshape(-1, S)), sparse(r), "quantecon"),
        (sparse(P.reshape(-1, S)), sparse(by_next.reshape(-1, S)), None),
        (scipy.sparse.vstack(by_action), sparse(r.T.reshape(-1, 1)), "ASS"),
    ]
    for transitions, rewards, layout in forms:
        mdp = from_arrays(transitions, rewards, H=H, layout=layout).mdp
        assert np.allclose(mdp.P, P) and np.allclose(mdp.r, r)
    assert np.allclose(from_arrays(by_action[0], r[:, 0], H=H).mdp.P, P[:, :1])


def test_a_sparse_matrix_that_cannot_be_read_says_why():
    with pytest.raises(InputError, match="a multiple of 3 rows"):
        from_arrays(scipy.sparse.csr_array(P.reshape(-1, S)[1:]), r, H=H)
    with pytest.raises(InputError, match="written out in full"):
        from_arrays(scipy.sparse.eye_array(10**5), np.zeros(10**5), H=H)


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("start", [[1, 0, 0], [0.2, 0.3, 0.5]])
@pytest.mark.parametrize("entries", [{"layout": "rlberry"}, {"terminal_pays": True}])
def test_a_terminal_state_may_pay_once(tmp_path, entries, start, staged):
    rows = np.random.default_rng(1).dirichlet(np.ones(S), (H, S, A)) if staged else np.array([P] * H)
    rewards, ending = 5 * r - 2, changed(rows, (slice(None), 2), 0)
    spec = saved(tmp_path / "m.npz", P=rows, r=rewards, start=start, terminal=[2], **entries)
    assert worth(load(spec)) == pytest.approx(plain_value(ending, [rewards] * H, np.array(start)))
    unpaid = plain_value(rows, [rewards] * H, np.array(start), [2])
    assert worth(load(f"{spec},terminal_pays=false")) == pytest.approx(unpaid)


def test_the_rewards_of_terminal_states_are_never_dropped_in_silence():
    assert any("terminal_pays" in note for note in from_arrays(P, r, H=H, terminal=[2]).notes)
    with pytest.raises(InputError, match="only terminal states have rewards"):
        from_arrays(P, [0, 0, 1], H=H, terminal=[2])
    with pytest.raises(InputError, match="true or false"):
        from_arrays(P, r, H=H, terminal=[2], terminal_pays=[1, 2])


def test_an_ambiguous_layout_must_be_named(tmp_path):
    square = P[:, [0, 1, 1]]
    spec = saved(tmp_path / "m.npz", P=square, r=np.eye(3), H=2)
    with pytest.raises(InputError, match=r"layout=SAS for P\[state, action, next state\] or layout=ASS"):
        load(spec)
    assert np.allclose(load(f"{spec},layout=SAS").mdp.P, square)
    assert np.allclose(load(f"{spec},layout=pymdptoolbox").mdp.P, square.swapaxes(0, 1))
    with pytest.raises(InputError, match=r"layout=SAS/HSA .* or layout=SAS/SAS"):
        from_arrays(square, square, H=3, layout="SAS")
    assert from_arrays(np.full((2, 2, 2), 0.5), np.eye(2), H=3).mdp.optimal_value == 3  # both readings agree


@pytest.mark.parametrize("rounded", [lambda P: P.astype(np.float32), lambda P: P.round(6)])
@pytest.mark.parametrize("concentration", [1, 0.02])
def test_rounded_rows_are_renormalised(rounded, concentration):
    exact = np.random.default_rng(1).dirichlet(np.full(300, concentration), (300, 2))
    instance = from_arrays(rounded(exact), np.zeros((300, 2)), H=1)
    assert np.abs(instance.mdp.P.sum(axis=3) - 1).max() < 1e-14 and "renormalised" in instance.notes[0]
    assert np.abs(instance.mdp.P - exact).max() < 2e-5


def test_the_rows_of_terminal_states_may_be_empty():
    instance = from_arrays(changed(P, 2, 0), r, H=H, terminal={2})
    assert worth(instance) == pytest.approx(plain_value([P] * H, [r] * H, np.eye(S)[0], [2]))


@pytest.mark.parametrize("start", [1, [0.2, 0.0, 0.8]])
@pytest.mark.parametrize("suffix", [".npz", ".json"])
def test_a_class_stays_complete_through_the_reductions(tmp_path, suffix, start):
    rewards, stages, values = 10 * r - 4, [], np.zeros((1, S))
    for _ in range(H):  # all backups, and one more member at each stage
        stages.insert(0, np.array([*(rewards + P @ V for V in values), r]))
        values = stages[0].max(axis=2)
    entries = {f"function_class_{h}": stage for h, stage in enumerate(stages)}
    instance = load(saved(tmp_path / f"m{suffix}", P=P, r=rewards, H=H, start=start, **entries))
    assert instance.scale != 1 and completeness(instance).complete
    assert worth(instance, instance.function_class[0][0, instance.mdp.start].max()) == pytest.approx(
        worth(instance)
    )
    stages[1] = stages[1][1:]
    assert not completeness(from_arrays(P, rewards, H=H, start=start, function_class=stages)).complete


def test_features_stay_linear_through_the_reductions():
    rng = np.random.default_rng(2)
    phi, mu = rng.dirichlet(np.ones(2), (5, 3)), rng.dirichlet(np.ones(5), 2)
    instance = from_arrays(phi @ mu, phi @ [-3, 8], H=2, start=np.full(5, 0.2), features=phi)
    design, mdp = instance.features.reshape(-1, 3), instance.mdp
    for h in range(mdp.H):
        targets = np.column_stack([mdp.P[h].reshape(-1, mdp.S), mdp.r[h].ravel()])
        assert np.allclose(design @ np.linalg.lstsq(design, targets)[0], targets)


def test_unused_entries_are_named_in_a_note(tmp_path):
    assert "'gamma'" in load(saved(tmp_path / "m.json", **MODEL, gamma=0.9)).notes[-1]


def test_stages_that_differ_are_refused_to_a_stationary_agent(tmp_path):
    with pytest.raises(InputError, match="its stages differ"):
        load(saved(tmp_path / "m.npz", P=[P, P[::-1]], r=r), stationary=True)


@pytest.mark.parametrize("suffix", [".npz", ".json"])
@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"P": changed(P, (2, 1), [0.5, 0.4999, 0])}, "P[2, 1, :] sums to 0.9999"),
        ({"P": changed(P, (2, 1), 0).swapaxes(0, 1)}, "P[1, 2, :] sums to 0"),
        ({"P": changed(P, (0, 1), [1.5, -0.5, 0])}, "P[0, 1, :] holds the probability -0.5"),
        ({"P": changed(P, (1, 0, 2), np.nan)}, "P[1, 0, 2] is nan"),
        ({"r": changed(r, (1, 0), -np.inf)}, "forbidden action"),
        ({"P": P[0]}, "P has shape (2, 3)"),
        ({"P": []}, "empty"),
        ({"r": r.T}, "(S, A) = (3, 2)"),
        ({"r": np.array([r] * 5)}, "H is 4, but the stage axis has length 5"),
        ({"H": None}, "as in H=20"),
        ({"H": 2.5}, "one whole number"),
        ({"H": 10**7}, "the limit"),
        ({"r": None}, "no r"),
        ({"R": r}, "Keep one"),
        ({"layout": "ASS"}, "Choose layout=SAS"),
        ({"start": 3}, "a state from 0 to 2"),
        ({"start": [0.5, 0.1, 0.1]}, "start sums to 0.7"),
        ({"terminal": [0, -1]}, "terminal[1] is -1"),
        ({"terminal": [True, False]}, "3 flags"),
        ({"terminals": [1]}, "Rename it 'terminal'"),
        ({"features": np.ones((A, S, 4))}, "(S, A, d) = (3, 2, d)"),
        ({"state_features": np.ones(S)}, "(S, d) = (3, d)"),
        ({"function_class": np.ones((2, 5, S, A))}, "has 2 stages"),
        ({"function_class_1": np.ones((5, S, A))}, "function_class_0 is missing"),
    ],
)
def test_a_bad_model_is_refused_with_file_and_place(tmp_path, suffix, entries, message):
    entries = {name: value for name, value in {**MODEL, **entries}.items() if value is not None}
    with pytest.raises(InputError) as caught:
        load(spec := saved(tmp_path / f"m{suffix}", **entries))
    assert str(caught.value).startswith(f"{spec}: ") and message in str(caught.value)


def archive(**entries):
    np.savez_compressed(buffer := io.BytesIO(), **entries)
    return buffer.getvalue()


def header_only(shape):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        for name in ("P.npy", "r.npy"):
            with zipped.open(name, "w") as file:
                np.lib.format.write_array_header_1_0(
                    file, {"descr": "<f8", "fortran_order": False, "shape": shape}
                )
    return buffer.getvalue()


BAD_FILES = {
    "short.npz": (archive(**MODEL)[:200], "cut short"),
    "pickle.npz": (pickle.dumps(MODEL), "pickles are never read"),
    "objects.npz": (archive(P=np.array([{}]), r=r), "P holds pickled objects"),
    "complex.npz": (archive(P=P + 0j, r=r), "P holds complex128"),
    "huge.npz": (header_only((10**7, 2, 10**7)), "the limit is 50,000,000"),
    "hollow.npz": (header_only((3, 2, 3)), "cut short"),
    "short.json": (b'{"P": [[[1', "line 1, column 11"),
    "list.json": (b"[1]", "no JSON object"),
    "ragged.json": (
        b'{"P": [[[1, 0]], [[1]]], "r": 1}',
        "P[1, 0] is a list of 1, but P[0, 0] is a list of 2",
    ),
    "quoted.json": (b'{"P": [[[1]]], "r": [["0.5"]]}', "r[0, 0] is '0.5'"),
    "null.json": (b'{"P": [[[null]]], "r": [[1]]}', "P[0, 0, 0] is None"),
    "deep.json": (b'{"r": 1, "P": ' + b"[" * 99 + b"]" * 99 + b"}", "nested too deeply"),
    "absent.json": (None, "no such file"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_and_named_once(tmp_path, name):
    content, message = BAD_FILES[name]
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError) as caught:
        load(str(tmp_path / name))
    assert message in str(caught.value) and str(caught.value).count(str(tmp_path / name)) == 1


def assert_read_or_refused(path):
    try:
        mdp = load(str(path)).mdp
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert np.allclose(mdp.P.sum(axis=3), 1) and 0 <= mdp.r.min() <= mdp.r.max() <= 1


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


leaves = st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text(max_size=2) | st.just(10**400)
junk = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("0"), inner))
blocks = st.builds(
    np.full, st.lists(st.integers(0, 4), max_size=5), st.sampled_from([0, 1, 1 / 3, True, -2.0])
)
names = st.sampled_from(
    [*MODEL, "layout", "start", "terminal", "features", "state_features", "function_class"]
)


@settings(quick, max_examples=300)
@given(st.dictionaries(names, junk | blocks, min_size=1, max_size=2))
def test_any_json_entries_are_read_or_refused(folder, entries):
    assert_read_or_refused(saved(folder / "m.json", **{**MODEL, **entries}))


@quick
@given(st.dictionaries(names, blocks | st.text(max_size=3) | st.none(), min_size=1, max_size=2))
def test_any_npz_entries_are_read_or_refused(folder, entries):
    assert_read_or_refused(saved(folder / "m.npz", **{**MODEL, **entries}))


@quick
@given(st.sampled_from([".npz", ".json"]), st.integers(0, 700), st.integers(0, 9), st.binary(max_size=3))
def test_any_damaged_file_is_read_or_refused(folder, suffix, at, lost, inserted):
    content = archive(**MODEL) if suffix == ".npz" else json.dumps(MODEL).encode()
    (path := folder / f"m{suffix}").write_bytes(content[:at] + inserted + content[at + lost :])
    assert_read_or_refused(path)


def test_an_entry_given_twice_must_agree_with_itself(tmp_path):
    path, text = tmp_path / "m.json", json.dumps(MODEL).removesuffix("}")
    path.write_text(text + f', "H": {H}}}')
    assert load(str(path)).mdp.H == H
    path.write_text(text + f', "H": {H + 1}}}')
    with pytest.raises(InputError, match="gives 'H' two different values"):
        load(str(path))
