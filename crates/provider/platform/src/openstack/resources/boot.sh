# shellcheck shell=sh
# Fetches from Glance with a token that can do nothing else. It follows cloud/boot.sh.
settings=$1 images=$2 agent=$3 agent_image=$4 programs=$5 programs_image=$6 seed_image=$7 access=$8

download() {
    curl -fsS --speed-time 60 --config "$settings" --output "$2" "$images/$1/file" || return
    # Glance answers with nothing for an image whose data has not come yet.
    [ -s "$2" ] || { echo "it is being uploaded" && false; }
}
get() {
    case $1 in
    "files/$agent") download "$agent_image" "$2" ;;
    "files/$programs") download "$programs_image" "$2" ;;
    *) download "$1" seed.tar && tar -xf seed.tar && { [ ! -e "${access##*/}" ] || install -D -m 600 "${access##*/}" "$access"; } ;;
    esac
}

set_up "$agent" "$programs" "$seed_image"
rm -f "$settings"
