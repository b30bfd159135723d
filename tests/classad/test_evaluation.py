import pytest

from pool_daemons.classad import ERROR, UNDEFINED, Ad, evaluate, parse, parse_ads, unparse

JOB, SLOT = parse_ads("""
[ Owner = "Kim"; Need = 2; Side = "job"; Wants = TARGET.Cpus; Sizes = {Need, Need * 2, Loop}; Loop = Loop;
  Card = [ Mem = 8; Fits = Mem >= Need; Far = Cpus ]; Test = Mem > Need; Req = Disk > Need && TARGET.Arch == Side ]
[ Cpus = 4; Load = 0.5; Side = "slot"; Back = TARGET.Side; Own = Side; Gpus = {G0, G1}; G0 = [Mem = 1]; G1 = [Mem = 9] ]
""")

# Each line is an expression and its value, with JOB as MY and SLOT as TARGET.
EXAMPLES = r"""
2 + 3 * 4 - 1 => 13
-7 / 2 => -3
-7 % 3 => -1
1 / 0 => error
-1.0 / 0 => real("-INF")
9223372036854775807 + 1 => -9223372036854775808
true + 1.5 => 2.5
"3" + 1 => error
nothing + 1 => undefined
-16 >> 2 | 1 << 1 => -2
-8 >>> 60 => 15
"abc" == "ABC" => true
"abc" =?= "ABC" => false
"é" == "É" => false
1 is 1.0 => false
3 > 2 > 1 => false
nothing && false => false
nothing || 0 => undefined
error || true => error
false ? 1 : nothing ? 2 : 3 => undefined
2 * nothing ?: 3 => 6
1 ? : 4 + 1 => 1
Side => "job"
Cpus => 4
MY.Cpus => undefined
TARGET.Own => "slot"
Back => "job"
other.Side => "slot"
TARGET["cpus"] + Wants => 8
Sizes[1] + size(Sizes) => 7
Sizes[3] => error
Card.Fits => true
Card.Far => undefined
Gpus.Mem => { 1,9 }
[x = 1; n = [x = 2; y = parent.x]].n.y => 1
time() + CurrentTime => 2000
noSuchFunction(1) => error
size() => error
ifThenElse(Need, "a", Loop) => "a"
isInteger(true) || isString(1) || isList(Card) => false
int(" 0x10kg") + int("1e2") => 116
int(1e19) => error
real("x") => error
bool("yes") => undefined
string({1.5, "é"}) => "{ 1.500000000000000E+00,\"\\303\\251\" }"
{floor(-2.5), ceiling("2.1"), round(2.5)} => { -3,3,2 }
{pow(-2, 3), pow(2, -1), pow(2, 64)} => { -8,0.5,error }
{quantize(5, 4), quantize(3, {2, 4}), quantize(9, {2, 4}), quantize(-4, 2)} => { 8,4,12,-4 }
random(1) => 0
{member("KIM", {1, Owner}), identicalMember("KIM", {Owner})} => { true,false }
{anyCompare("<", {5, 1}, 2), allCompare("<", {5, 1}, 2)} => { true,false }
{sum({1, undefined, 2}), avg({1, 2}), min({1, 2.5}), max({})} => { 3,1.5,1.0,undefined }
strcat(Owner, 1, true) => "Kim1true"
strcat(substr("é", 0, 1), substr("é", 1)) =?= "é" => true
join("-", {"", "a", nothing, 2}) => "-a-2"
{substr("abcdef", -4, -1), toUpper("déjà"), size("é")} => { "cde","DéJà",2 }
{strcmp("a", "B"), stricmp("a", "B")} => { 1,-1 }
split("a b,,c") => { "a","b","","c" }
{splitUserName("kim"), splitSlotName("host")} => { { "kim","" },{ "","host" } }
{versionLT("7.9", "7.10"), versionLT("09", "0"), version_in_range("2", "1", "10")} => { true,true,true }
{stringListSize("a, b,,c"), stringListSum("1;2.5", ";"), stringListMax("-3,-1")} => { 3,3.5,-1 }
{stringListMember("B", "a,b"), stringListIMember("B", "a,b")} => { false,true }
{stringListSubsetMatch("a,b", "b c a"), stringListsIntersect("a,", ",b")} => { true,false }
{regexp("^k", Owner), regexp("^k", Owner, "I"), regexp("(", Owner)} => { false,true,error }
regexp("\\Qa.\\E\\x{41}\\Z", "a.A\n") => true
{regexpMember("z", {"a", nothing}), stringList_regexpMember("^b", "ab, bc")} => { undefined,true }
regexps("(\\w+)@(\\w+)", "to a@b now", "\\2/\\1") => "b/a"
{replace("a", "banana", "o"), replaceAll("a*", "baac", "X"), replace("a", "a", "\\1")} => { "bonana","XbXXcX",error }
absTime("2020-02-29T12:00:00+02:00") + relTime(60) => absTime("2020-02-29T12:01:00+02:00")
{relTime("1+02:00:00"), string(relTime(3725)), interval(90061)} => { 93600.0,"01:02:05","1+01:01:01" }
{splitTime(absTime(0, 3600)).Hours, getDays(relTime(90000))} => { 1,1 }
formatTime(1600000000, "%Y") => "2020"
envV1ToV2("B=x y;A=1") => "A=1 B=x' 'y"
mergeEnvironment("A=1 B=2", nothing, "A='it''s'") => "A=it''''s B=2"
argsToList(listToArgs({"a b", "", "'"})) => { "a b","","'" }
{userHome("no such user", "/x"), userMap("none", Owner, "a", "b")} => { "/x","b" }
eval(strcat("TARGET.", "Cpus")) => 4
{unparse(Wants), unresolved(Req), unresolved(Req, "^d")} => { "TARGET.Cpus","Arch,Disk",true }
{evalInEachContext(Test, Gpus), countMatches(Mem > 0, Gpus)} => { { false,true },2 }
"""


@pytest.mark.parametrize("example", EXAMPLES.strip().split("\n"))
def test_example(example):
    text, expected = example.split(" => ")
    assert unparse(evaluate(parse(text), JOB, SLOT, now=1000.5)) == expected


def test_lists_and_nested_ads_come_out_as_python_values():
    assert evaluate(parse("{Need, [a = 1], nothing, 1 / 0}"), JOB) == [2, Ad({"a": 1}), UNDEFINED, ERROR]


def test_changing_a_result_leaves_the_expression_alone():
    expr = parse("[a = 1]")
    evaluate(expr)["a"] = 2
    assert evaluate(expr)["a"] == 1


def test_anything_with_lookup_is_a_scope():
    class Row:
        lookup = staticmethod({"a": 2, "b": parse("a * 3")}.get)

    assert evaluate(parse("B + TARGET.b"), Row(), Row()) == 12
    assert evaluate(parse("size(MY)"), Row()) is ERROR
