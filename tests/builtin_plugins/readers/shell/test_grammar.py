"""Syntax and expansion. Every command here is only read, never run."""

# ruff: noqa: E501

import pytest

from support.effects import furnish, summary, wrong

STRUCTURE = r"""
a; rm x & rm y && rm z || (rm w) | { rm v; } => delete x, delete y, delete z, delete w, delete v
a && echo hi > f => write f
a | b 2> err > out => write err, write out
{ a; b; } > f 2>&1 => write f
(a) >> f; for i in 1; do a; done < notes.md > g => append f, use notes.md, write g
rm > log x => delete x, write log
> f => write f
r\⏎m x\⏎y => delete xy
rm \⏎  x => delete x
time { rm x; } => delete x
time -p rm x => delete x
! rm x => delete x
coproc N { rm x; } => delete x
a |⏎ rm x &&⏎⏎ rm y => delete x, delete y
if a⏎then⏎ rm x⏎elif b; then rm y; else rm z⏎fi => delete x, delete y, delete z
if (a) then rm x; fi => delete x
if [[ -n $a && ( $b < c || $d =~ ^(a|b)$ ) ]]; then rm x; fi => delete x
case $1 in (a|b) rm x;; done) rm y;& *) rm z; esac => delete x, delete y, delete z
case b in⏎ a) rm x⏎ ;;⏎ b) rm y⏎ ;;⏎ *) rm z ;;⏎esac => delete y
case $1 in a) ;; b) rm x;& esac => delete x
case $1 in esac; rm x => delete x
echo $(case $1 in a) rm x;; esac) => delete x
for ((i=0; i<3; i++)); do rm x; done => delete x
for f⏎do rm x; done => delete x
for f in; do rm x; done; rm y => delete y
for f in a b⏎do⏎ rm $f⏎done => sweep a, sweep b
until a; do rm x; done => delete x
while a; do b & done; rm x => delete x
{ a & }; rm x => delete x
(( n = 1 << 2 ))⏎rm x => delete x
echo $((1 << 2))⏎rm x => delete x
((a); rm x) => delete x
echo $(( $(rm x) + 1 )) => delete x
f() { rm "$1"; }; f x; f y => delete x, delete y
function f { rm x; } =>
function f()⏎{⏎ rm x⏎} > log⏎f => delete x, write log
f() ( rm x ); f => delete x
f() if a; then rm x; fi; f => delete x
a # ; rm x =>
echo a#b; rm x => delete x
echo `rm x` `rm y` => delete x, delete y
echo `echo \`rm x\`` => delete x
echo "a $(echo "b $(rm x)")" => delete x
echo ${A:-$(rm x)} ${B#$(rm y)} => delete x, delete y
echo '$(rm x)' "\$(rm y)" \`a\` =>
diff <(rm x) >(rm y) => delete x, delete y
a=($(rm x)⏎ b) => delete x
rm x; echo "unclosed => opaque, delete x
if a; then rm x => opaque, delete x
rm x ) => opaque, delete x
rm x; } => opaque, delete x
a(rm x) => opaque, delete x
f() rm x => opaque, delete x
for f in a$(rm x)/b; fi => opaque, delete x
! { until rm x; do :; done; } 2>&1 => delete x
for f in x; { rm $f; } => sweep x
time; rm x => delete x
if ((1)) then rm x; fi => delete x
"""

HEREDOCS = r"""
cat <<E⏎rm x⏎E =>
cat <<E; rm y⏎rm x⏎E => delete y
cat <<'E' 2>&1 | tail⏎$(rm x)⏎E⏎rm y => delete y
cat <<E⏎  $(rm x) `rm y` \$(rm z)⏎E => delete x, delete y
cat <<A <<B⏎a⏎A⏎rm x⏎B =>
cat <<A && sh <<B⏎rm x⏎A⏎rm y⏎B => delete y
cat <<-E⏎	a⏎	E⏎rm x => delete x
cat <<E⏎ E⏎rm x⏎E =>
git commit -m "$(cat <<'E'⏎don't (rm x⏎E⏎)" && rm y => delete y
x=$(cat <<E⏎a⏎E); rm $x => delete a
cat <<'E' | sh⏎rm x⏎E => delete x
sh <<< 'rm x' => delete x
echo "<<E"⏎rm x => delete x
for i in 1; do cat <<E⏎done⏎E⏎done; rm x => delete x
cat > s.sh <<'E'⏎rm "$1"⏎E⏎chmod +x s.sh; ./s.sh x => write s.sh, metadata s.sh, delete x
"""

EXPANSION = r"""
rm 'a b' c\ d "e"'f' $'\x67' => delete a b, delete c d, delete ef, delete g
rm a{1,2} {x..y} b{c,d{e,f}} => delete a1, delete a2, delete x, delete y, delete bc, delete bde, delete bdf
rm '{a,b}' {} => delete {a,b}, delete {}
rm src/* => sweep src/app.py, sweep src/pkg, sweep src/util.py
shopt -s dotglob; rm src/*n => sweep src/.hidden
rm src/**/d*.py => sweep src/pkg/deep.py
rm src/!(*.py) src/[[:alpha:]]pp.py => sweep src/pkg, sweep src/app.py
rm -r src/*/ => sweep-r src/pkg
rm 'src/*' *.none => delete src/*, sweep *.none
rm ~/a "$HOME/b" '~/c' => delete ~/a, delete ~/b, delete ~/c
X='a b'; rm $X "$X" => delete a, delete b, delete a b
X='build/*.o'; rm $X "$X" => sweep build/a.o, delete build/*.o
X=a; X+=b; rm $X => delete ab
X=a rm $X => delete ?
X=a; (X=b); X=c true; rm $X => delete a
X=~/a; rm $X => delete ~/a
X=; rm -r "$X/nowhere" => delete-r /nowhere
X=; rm -r "${X:?}/nowhere" =>
rm "${X:-a}" "${HOME:-b}/c" => delete a, delete ~/c
: ${X:=a}; rm $X => delete a
X=a/b.c; rm ${X%.c} ${X##*/} ${X/b/d} ${X:2} => delete a/b, delete b.c, delete a/d.c, delete b.c
A=(a 'b c'); A+=(d); rm "${A[@]}" ${A[0]} => delete a, delete b c, delete d, delete a
if a; then X=p; else X=q; fi; rm $X => delete p, delete q
X=p; a && X=q; rm $X => delete q, delete p
X=p; while a; do rm $X; X=q; done => delete p, delete q
set -- a b c; while [ $# -gt 0 ]; do X=$1; shift; done; rm $X => delete c
for f in $(find src -name none); do rm x; done => delete x
for i in $(seq 2); do rm a$i; done; $(command -v rm) b => sweep a1, sweep a2, delete b
for i in $(a); do rm "build/out$i"; done => sweep build/out.log, delete ?in:build
read a b <<< 'x y z'; IFS=, read -a C <<< p,q; rm "$b" ${C[1]} => delete y z, delete q
X=p; read X; rm $X => delete ?
X=p; f() { local X=q; }; f; rm $X => delete p
X=p; sh -c 'rm $X'; export X; sh -c 'rm $X' => delete ?, delete p
X=p sh -c 'rm $X $1' _ q => delete p, delete q
set -- a b; shift; rm "$@" => delete b
rm -r /tmp/run-$$ "build/$X" => delete-r ?in:/tmp, delete-r ?in:build
rm -r "$X"/* => sweep-r ?
C="rm -r $X"; $C => delete-r ?
C='rm -r'; $C x => delete-r x
$C x => opaque
rm $(echo a) "$(pwd)/b" $(dirname c/d) $(basename e/f) => delete a, delete b, delete c, delete f
cd src; rm "$(git rev-parse --show-toplevel)/a" => delete a
alias d='rm -r'⏎d x => delete-r x
eval "rm x"; eval 'rm $(echo y)' => delete x, delete y
eval "$(a)" => opaque
trap 'rm -r $D' EXIT; D=x => delete-r x
echo cm0geA== | base64 -d | sh => delete x
printf 'rm %s\n' x y | bash => delete x, delete y
"""

PLACES = r"""
cd src && rm a => delete src/a
cd src; rm a => delete src/a
cd missing; rm a => delete missing/a, delete a
cd missing && rm a => delete missing/a
cd missing && b; rm a => delete missing/a, delete a
cd missing || exit 1; rm a => delete missing/a
set -e; cd missing; rm a => delete missing/a
cd missing; echo a >> ~/f => append ~/f
mkdir -p new/deep; cd new; rm a => metadata new/deep, delete new/a
(cd src); cd build | b; rm a => delete a
cd src; cd ..; cd build; cd -; rm a => delete a
pushd src; rm a; popd; rm b => delete src/a, delete b
cd; rm a => delete ~/a
cd "$X" && rm a ~/b => delete ?, delete ~/b, delete a
D=/tmp/run-$$; mkdir $D; cd $D; rm a => metadata ?in:/tmp, delete /tmp/run-$$/a
cd "$(dirname "$0")" && rm a "$(git rev-parse --git-dir)" => delete a, delete .git
f() { cd src; }; f; rm a => delete src/a
rm -r link link/ link/app.py => delete-r link, delete-r link, delete-r link/app.py
rm -r link/ => delete-r src
rm link/app.py => delete src/app.py
echo > link/app.py => write src/app.py
ln -s ~/Documents d; rm -r d/ => write d, delete-r ~/Documents
touch new.py; rm *.py => metadata new.py, sweep new.py
[ -f .env ] || cp notes.md .env =>
[ -f other ] || cp notes.md other => use notes.md, write other
rm .env; [ -f .env ] || rm x => delete .env, delete x
rm -r 'C:\Users\dev' => delete-r ?
"""


@pytest.mark.parametrize("table", [STRUCTURE, HEREDOCS, EXPANSION, PLACES], ids=range(4))
def test_effects(handrail_project, table):
    project = furnish(handrail_project)
    assert not (rows := wrong(table, lambda command: summary(project, command))), rows
